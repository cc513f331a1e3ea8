#include "host/process_tree.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <memory>

#include "sys/fd.h"
#include "text/text.h"

namespace tu::run {

int64_t ticks_now() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const int64_t rate = sysconf(_SC_CLK_TCK);
  return now.tv_sec * rate + now.tv_nsec * rate / 1'000'000'000;
}

Micros own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return micros(time);
}

std::optional<Process> read_process(pid_t pid) {
  const std::string text = try_read_file(sformat("/proc/{}/stat", pid)).value_or("");
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split(trim(std::string_view(text).substr(name_end + 2)), ' ');
  if (fields.size() < 50) return std::nullopt;
  // The fields are numbered as in proc(5).
  const auto field = [&fields](size_t number) { return to_integer(fields[number - 3]).value_or(0); };
  const Micros tick(1'000'000 / sysconf(_SC_CLK_TCK));
  constexpr int64_t kExiting = 0x4;
  constexpr int64_t kForkedWithoutExec = 0x40;
  // Any fatal signal shows first as a pending SIGKILL, and then in the exit code.
  const bool has_sigkill_pending = (field(31) >> (SIGKILL - 1) & 1) != 0;
  const size_t name_start = text.find('(') + 1;
  return Process{.pid = pid,
                 .parent = static_cast<pid_t>(field(4)),
                 .group = static_cast<pid_t>(field(5)),
                 .name = text.substr(name_start, name_end - name_start),
                 .state = fields[0][0],
                 .forked_only = (field(9) & kForkedWithoutExec) != 0,
                 .killed = field(52) == SIGKILL || (has_sigkill_pending && field(52) == 0),
                 .dying = has_sigkill_pending || (field(9) & kExiting) != 0,
                 .user = tick * (field(14) + field(16)),
                 .sys = tick * (field(15) + field(17)),
                 .start_ticks = field(22),
                 .faults = field(10),
                 .faults_of_reaped = field(11),
                 .virtual_bytes = field(23),
                 .resident_bytes = field(24) * sysconf(_SC_PAGESIZE),
                 .ignored_signals = field(33),
                 .handled_signals = field(32) | field(34)};
}

std::vector<Process> ProcessTree::scan() {
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir("/proc"), closedir);
  if (!proc) return {};
  const pid_t self = getpid();
  std::unordered_multimap<pid_t, std::pair<Process, ino_t>> children;
  std::set<pid_t> visible;
  size_t listed = 0;
  while (const dirent* entry = readdir(proc.get())) {
    if (!is_digit(entry->d_name[0])) continue;
    ++listed;
    const auto pid = static_cast<pid_t>(to_integer(entry->d_name).value_or(0));
    const auto known = unrelated_.find(pid);
    if (known != unrelated_.end()) {
      if (known->second == entry->d_ino) continue;
      unrelated_.erase(known);
    }
    if (pid == self || pid == left_out_) continue;
    const auto process = read_process(pid);
    if (!process) continue;
    visible.insert(pid);
    children.emplace(process->parent, std::pair(*process, entry->d_ino));
  }

  std::vector<Process> tree;
  for (const pid_t pid : hidden_.children())
    tree.push_back({.pid = pid, .parent = self, .group = getpgid(pid), .name = "?"});
  // A process that a hidden grandchild has started cannot be reached through its parent.
  std::erase_if(children, [&](const auto& child) {
    const Process& process = child.second.first;
    const bool cut_off =
        process.parent != self && !unrelated_.contains(process.parent) && !visible.contains(process.parent);
    if (!cut_off || !hidden_.has_marker(process.pid)) return false;
    tree.push_back(process);
    return true;
  });
  for (size_t next = 0; next <= tree.size(); ++next) {
    const auto [first, last] = children.equal_range(next == 0 ? self : tree[next - 1].pid);
    for (auto child = first; child != last; ++child) tree.push_back(child->second.first);
    children.erase(first, last);
  }

  // A process whose parent ended during the scan may be ours, so only an unrelated process's child counts as unrelated.
  std::vector<std::pair<Process, ino_t>> rest;
  for (const auto& [parent, child] : children) rest.push_back(child);
  std::sort(rest.begin(), rest.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.start_ticks, a.first.pid) < std::pair(b.first.start_ticks, b.first.pid);
  });
  for (const auto& [process, inode] : rest) {
    if (process.parent <= 1 || unrelated_.contains(process.parent)) unrelated_.emplace(process.pid, inode);
  }
  if (unrelated_.size() > 2 * listed + 1000) unrelated_.clear();  // This forgets processes that have ended.
  return tree;
}

}  // namespace tu::run
