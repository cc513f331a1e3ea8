// What the cgroup that a task runs in says of it: the kernel's kills for memory, and its files in
// /dev/shm. Other tasks may run in the same cgroup, and an ordinary user can neither make one nor read the kernel's
// log, so this also decides what is the task's own.
#pragma once

#include "host/process_tree.h"
#include "sys/fd.h"

namespace tu::run {

// The nearest cgroup above this process that has the memory controller. All is 0 or empty where there is none.
class MemoryCgroup {
 public:
  int64_t oom_kills();
  int64_t shared_memory();
  // The cgroup's processes that are neither in `tree` nor ours in another way: this one, its ancestors, and their
  // witness.
  std::vector<Process> strangers(const std::vector<Process>& tree);

 private:
  bool exists();

  std::optional<std::string> directory_;
  Fd events_;
};

class CgroupAccount {
 public:
  // `is_for_the_task`: Slurm has made it, so a stranger could not come and go unseen.
  CgroupAccount(MemoryCgroup& cgroup, bool is_for_the_task) : cgroup_(cgroup), is_for_the_task_(is_for_the_task) {}

  // Each counts from its first call.
  void count_kills();
  int64_t new_shared_memory();

  void note_reaped(pid_t pid, int wait_status);
  // Follows count_kills() and a scan of the tree.
  void observe(const std::vector<Process>& tree);
  bool has_unexplained_kills() const { return new_kills_ > 0; }
  // `unseen_peak` is the size of a process that was never sampled at it, if there was one.
  int own_kills(int wait_status, int64_t unseen_peak) const;

 private:
  // What has gone from the tree between two scans.
  struct Loss {
    bool any = false;
    bool by_sigkill = false;
    int64_t largest = 0;  // as last seen
  };
  Loss loss_since_last_scan(const std::vector<Process>& tree);

  MemoryCgroup& cgroup_;
  bool is_for_the_task_;
  bool has_company_ = false;
  std::optional<int64_t> kills_;
  std::optional<int64_t> shared_at_start_;
  int new_kills_ = 0;
  int own_kills_ = 0;
  int possible_kills_ = 0;
  int64_t smallest_victim_ = 0;  // that the kernel could have chosen then
  std::unordered_map<pid_t, Process> last_tree_;
  Loss reaped_;
  Loss last_loss_;
};

}  // namespace tu::run
