#include "supervisor/tree_memory.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "sys/fd.h"

namespace tu::run {

using namespace std::chrono_literals;

std::optional<int64_t> figure_after(std::string_view label, std::string_view text) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(text.substr(at + label.size()));
  return to_integer(rest.substr(0, rest.find_first_of(" \n")));
}

static int64_t bytes_after(std::string_view label, std::string_view text) {
  return figure_after(label, text).value_or(0) * kKiB;
}

static int64_t excess(int64_t amount, int64_t over) { return std::max<int64_t>(0, amount - over); }

// Between vfork and exec a child has its parent's very memory, and /proc shows all of it twice.
static bool borrows_parent_memory(const Process& child, const std::vector<Process>& processes) {
  return child.forked_only && std::ranges::any_of(processes, [&child](const Process& parent) {
           return parent.pid == child.parent && parent.state == 'D' && parent.virtual_bytes == child.virtual_bytes;
         });
}

TreeMemory::Member TreeMemory::read_member(const Process& process) {
  const std::string status = try_read_file(sformat("/proc/{}/status", process.pid)).value_or("");
  Member member{process};
  member.shared = bytes_after("\nRssShmem:", status);
  member.swapped = bytes_after("\nVmSwap:", status);
  member.page_tables = bytes_after("\nVmPTE:", status);
  member.file_pages = bytes_after("\nRssFile:", status);
  member.high_water = bytes_after("\nVmHWM:", status);
  // Kernels before 4.5 give only the sum.
  const int64_t anonymous = bytes_after(mentions(status, {"\nRssAnon:"}) ? "\nRssAnon:" : "\nVmRSS:", status);
  member.held = anonymous + member.shared + member.swapped;
  return member;
}

std::optional<int64_t> TreeMemory::share_of_others(const Member& member) {
  auto text = try_read_file(sformat("/proc/{}/smaps_rollup", member.process.pid));
  if (text && mentions(*text, {"\nPss_Anon:"})) {
    // Linux 6.1 may leave a mapping out while the process is mapping others, and all its pages would then seem its own.
    const auto is_left_out = [counted = bytes_after("\nAnonymous:", *text)](const Member& seen) {
      const int64_t anonymous = seen.held - seen.shared - seen.swapped;
      return counted < anonymous - anonymous / 20 - 2 * kMiB;
    };
    if (is_left_out(member) && is_left_out(read_member(member.process))) return std::nullopt;
    return excess(bytes_after("\nAnonymous:", *text), bytes_after("\nPss_Anon:", *text)) +
           excess(member.shared, bytes_after("\nPss_Shmem:", *text)) +
           excess(member.swapped, bytes_after("\nSwapPss:", *text));
  }
  // Kernels before 5.3 give only the sum, and those before 4.14 only each mapping's.
  if (!text) text = try_read_file(sformat("/proc/{}/smaps", member.process.pid));
  if (!text) return member.process.forked_only ? member.held : 0;  // We may not inspect it.
  int64_t own = member.swapped;
  for (const std::string_view line : split(*text, '\n'))
    own += line.starts_with("Pss:") ? bytes_after("Pss:", line) : 0;
  return excess(member.held, own);
}

// Also brings `members` up to date, since a process that let go of shared pages meanwhile has passed its share on.
bool TreeMemory::walk(std::vector<Member>& members) {
  const Micros before = own_cpu_time();
  std::unordered_map<pid_t, Walked> walked;
  bool consistent = true;
  for (const Member& member : members) {
    const std::optional<int64_t> others = share_of_others(member);
    consistent = consistent && others;
    walked[member.process.pid] = {member, others.value_or(0)};
  }
  for (Member& member : members) {
    const int64_t shared_before = member.shared;
    member = read_member(member.process);
    // If this process mapped more shared memory meanwhile, the processes that were read earlier still held its share.
    if (member.shared - shared_before > shared_before / 64 + kMiB) consistent = false;
  }
  if (consistent) walked_ = std::move(walked);
  time_in_walks_ += own_cpu_time() - before;
  return consistent;
}

TreeMemory::Sum TreeMemory::add_up(const std::vector<Member>& members) const {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  Sum sum;
  int64_t largest = 0;
  int64_t left_by_exited = 0;
  int64_t all_others = 0;
  for (const auto& [pid, walked] : walked_) left_by_exited += excess(walked.then.held, walked.others);
  for (const Member& member : members) {
    sum.plain += member.held;
    largest = std::max(largest, member.held);
    const auto found = walked_.find(member.process.pid);
    // A child's pages are taken to be its parent's until a walk has seen them, and an exec leaves it none of those.
    Walked last{.others = member.process.forked_only ? member.held : 0};
    if (found != walked_.end() && found->second.then.process.forked_only == member.process.forked_only) {
      last = found->second;
      left_by_exited -= excess(last.then.held, last.others);
    } else {
      sum.unwalked += last.others;
    }
    const int64_t newly_mapped = excess(member.shared, last.then.shared);
    const int64_t others = std::min(member.held, last.others + newly_mapped);
    const int64_t growth = last.then.held > 0 ? excess(member.held, last.then.held) : 0;
    const int64_t maybe_copied = excess((member.process.faults - last.then.process.faults) * page, growth);
    sum.known += member.held - others;
    sum.uncertain += std::min(others, maybe_copied + newly_mapped);
    all_others += others;
  }
  sum.uncertain = std::min(all_others, sum.uncertain + left_by_exited);
  const int64_t most = sum.known + sum.uncertain;
  sum.known = std::max(sum.known, largest);
  sum.uncertain = excess(most, sum.known);
  return sum;
}

TreeMemory::Reading TreeMemory::read(const std::vector<Process>& processes, int64_t peak, Micros age) {
  std::vector<Member> members;
  Reading reading;
  int64_t maybe_shared = 0;
  int64_t activity = 0;
  for (const Process& process : processes) {
    if (process.state == 'Z' || borrows_parent_memory(process, processes)) continue;
    const Member& member = members.emplace_back(read_member(process));
    reading.total += member.page_tables;
    reading.shared += member.shared;
    reading.high_water = std::max(reading.high_water, member.high_water);
    reading.file_pages = std::max(reading.file_pages, member.file_pages);
    maybe_shared += process.forked_only ? member.held : member.shared;
    activity += process.pid + process.faults / 256 + member.held / kMiB;
  }
  Sum sum = add_up(members);
  // The tree has shrunk, so no walk can now tell what it held.
  if (sum.plain < sum_at_guess_ - sum_at_guess_ / 20)
    kept_guess_ = std::max(kept_guess_, std::exchange(open_guess_, 0));
  if (members.size() < 2 || maybe_shared <= sum.plain / 50) {
    walked_.clear();
    reading.total += sum.plain;
    return reading;
  }

  // Finding the peak may take a twentieth of a core. The other samples get much less.
  const bool may_hide_a_peak =
      sum.uncertain + sum.unwalked > sum.known / 50 && sum.known + sum.uncertain + sum.unwalked > peak + peak / 50;
  const Micros allowance = may_hide_a_peak ? 200ms + age / 20 : 25ms + age / 250;
  if (activity != activity_at_walk_ && time_in_walks_ < allowance && walk(members)) {
    activity_at_walk_ = activity;
    const Sum before = std::exchange(sum, add_up(members));
    // The guess takes twice the part that proved real, since a guess should be high.
    const auto proved = static_cast<double>(excess(sum.known, before.known));
    if (before.uncertain > 16 * kMiB)
      real_part_of_uncertain_ = std::min(1.0, 2 * proved / static_cast<double>(before.uncertain));
    open_guess_ = 0;
  } else if (may_hide_a_peak) {
    const auto likely = static_cast<int64_t>(real_part_of_uncertain_ * static_cast<double>(sum.uncertain));
    open_guess_ = std::max(open_guess_, reading.total + sum.known + likely);
    sum_at_guess_ = sum.plain;
  }
  reading.total += sum.known;
  return reading;
}

}  // namespace tu::run
