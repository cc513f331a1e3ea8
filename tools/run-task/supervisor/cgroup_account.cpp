#include "supervisor/cgroup_account.h"

#include <sys/wait.h>

#include <algorithm>

#include "host/group_witness.h"
#include "supervisor/tree_memory.h"

namespace tu::run {

// Each line is "NUMBER:CONTROLLERS:PATH". The line of version 2 comes last, and names no controllers.
bool MemoryCgroup::exists() {
  if (directory_) return static_cast<bool>(events_);
  directory_.emplace();
  const std::string groups = try_read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (events_ || fields.size() < 3 || !(fields[1].empty() || fields[1] == "memory")) continue;
    const bool is_version_1 = !fields[1].empty();
    std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    for (; path.starts_with('/') && !events_; path = path.substr(0, path.rfind('/'))) {
      directory_ = sformat("/sys/fs/cgroup{}{}", is_version_1 ? "/memory" : "", path);
      events_ = try_open(*directory_ + (is_version_1 ? "/memory.oom_control" : "/memory.events"), O_RDONLY);
    }
  }
  return static_cast<bool>(events_);
}

int64_t MemoryCgroup::oom_kills() {
  std::array<char, 256> block;
  const ssize_t size = exists() ? pread(events_.get(), block.data(), block.size(), 0) : 0;
  return figure_after("\noom_kill ", {block.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}).value_or(0);
}

int64_t MemoryCgroup::shared_memory() {
  if (!exists()) return 0;
  return figure_after("\nshmem ", try_read_file(*directory_ + "/memory.stat").value_or("")).value_or(0);
}

std::vector<Process> MemoryCgroup::outsiders(const std::vector<Process>& tree) {
  if (!exists()) return {};
  std::set<pid_t> ours;
  for (auto above = read_process(getpid()); above; above = read_process(above->parent)) ours.insert(above->pid);
  for (const Process& process : tree) ours.insert(process.pid);
  std::vector<Process> found;
  const std::string listing = try_read_file(*directory_ + "/cgroup.procs").value_or("");
  std::vector<Process> listed;
  for (const std::string_view line : split(trim(listing), '\n')) {
    const auto pid = static_cast<pid_t>(to_integer(line).value_or(0));
    if (const auto process = ours.contains(pid) ? std::nullopt : read_process(pid)) listed.push_back(*process);
  }
  // The tree may have forked since its scan.
  std::set<pid_t> members{getpid()};
  for (const Process& process : tree) members.insert(process.pid);
  std::ranges::sort(listed, {}, &Process::pid);
  for (const Process& process : listed) {
    if (members.contains(process.parent)) members.insert(process.pid);
    if (!members.contains(process.pid) && process.name != kWitnessName) found.push_back(process);
  }
  return found;
}

void CgroupAccount::count_kills() {
  const int64_t now = cgroup_.oom_kills();
  new_kills_ += static_cast<int>(now - kills_.value_or(now));
  kills_ = now;
}

int64_t CgroupAccount::new_shared_memory() {
  if (has_outsiders_) return 0;
  const int64_t now = cgroup_.shared_memory();
  shared_at_start_ = std::min(now, shared_at_start_.value_or(now));
  return now - *shared_at_start_;
}

// We know how our own child ended, so it does not count as a process that vanished.
void CgroupAccount::note_reaped(pid_t pid, int wait_status) {
  reaped_.any = true;
  reaped_.by_sigkill = reaped_.by_sigkill || (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL);
  last_tree_.erase(pid);
}

CgroupAccount::Loss CgroupAccount::loss_since_last_scan(const std::vector<Process>& tree) {
  Loss loss = std::exchange(reaped_, {});
  std::unordered_map<pid_t, Process> gone = std::exchange(last_tree_, {});
  for (const Process& process : tree) {
    const auto before = gone.extract(process.pid);
    // This shows a child that was born and reaped between the scans.
    loss.any = loss.any || process.faults_of_reaped > (before ? before.mapped().faults_of_reaped : 0);
    loss.by_sigkill = loss.by_sigkill || (process.killed && !(before && before.mapped().killed));
    last_tree_[process.pid] = process;
  }
  for (const auto& [pid, process] : gone) loss.largest = std::max(loss.largest, process.resident_bytes);
  loss.any = loss.any || !gone.empty();
  return loss;
}

// The kernel kills the largest process, and counts the kill before the process dies. So a kill is the task's if one of
// its processes is seen to die of SIGKILL. It is also the task's if one of its processes vanished at that time, and
// either no outsider shares the cgroup or the process was large enough.
void CgroupAccount::observe(const std::vector<Process>& tree) {
  const Loss latest = loss_since_last_scan(tree);
  const Loss earlier = std::exchange(last_loss_, latest);  // A kill may fall between the count and the scan.
  const int kills = std::exchange(new_kills_, 0);
  const std::vector<Process> outsiders =
      !has_outsiders_ || kills > 0 ? cgroup_.outsiders(tree) : std::vector<Process>();
  has_outsiders_ = has_outsiders_ || !outsiders.empty();
  if (kills == 0) return;

  const bool lost_one = latest.any || earlier.any;
  if (latest.by_sigkill || earlier.by_sigkill || (!has_outsiders_ && (lost_one || is_for_the_task_))) {
    own_kills_ += has_outsiders_ ? 1 : kills;
    return;
  }
  if (!lost_one || std::ranges::any_of(outsiders, &Process::killed)) return;
  int64_t survivor = 0;
  for (const auto* processes : {&tree, &outsiders}) {
    for (const Process& process : *processes) survivor = std::max(survivor, process.resident_bytes);
  }
  const int64_t fair_share = usable_memory() / static_cast<int64_t>(tree.size() + outsiders.size() + 1);
  smallest_victim_ = std::max(survivor - survivor / 4, fair_share);
  ++(std::max(latest.largest, earlier.largest) >= smallest_victim_ ? own_kills_ : possible_kills_);
}

int CgroupAccount::own_kills(int wait_status, int64_t unseen_peak) const {
  const bool shell_saw_a_kill = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == 128 + SIGKILL;
  const bool proved = possible_kills_ > 0 && (shell_saw_a_kill || unseen_peak >= smallest_victim_);
  return own_kills_ + (proved ? 1 : 0);
}

}  // namespace tu::run
