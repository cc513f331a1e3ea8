// Reads the kernel's kills for memory, and the size of files in /dev/shm, from the cgroup that a task runs in. Other
// tasks may share that cgroup, and an ordinary user can neither make a cgroup nor read the kernel's log. So this also
// decides which kills are the task's own.
#pragma once

#include "host/process_tree.h"
#include "sys/fd.h"

namespace tu::run {

// This is the nearest cgroup above this process that has the memory controller. With none, all answers are 0 or empty.
class MemoryCgroup {
 public:
  int64_t oom_kills();
  int64_t shared_memory();
  // Returns the cgroup's processes other than `tree`, this process, its ancestors, and their witness.
  std::vector<Process> outsiders(const std::vector<Process>& tree);

 private:
  bool exists();

  std::optional<std::string> directory_;
  Fd events_;
};

class CgroupAccount {
 public:
  // `is_for_the_task` means that Slurm made the cgroup for this task, so no outsider could come and go unseen.
  CgroupAccount(MemoryCgroup& cgroup, bool is_for_the_task) : cgroup_(cgroup), is_for_the_task_(is_for_the_task) {}

  // These two count from their first call.
  void count_kills();
  int64_t new_shared_memory();

  void note_reaped(pid_t pid, int wait_status);
  // Call this after count_kills() and a scan of the tree.
  void observe(const std::vector<Process>& tree);
  bool has_unexplained_kills() const { return new_kills_ > 0; }
  // `unseen_peak` is the peak of a process that no sample saw at that size, or 0.
  int own_kills(int wait_status, int64_t unseen_peak) const;

 private:
  // Describes the processes that have left the tree between two scans.
  struct Loss {
    bool any = false;
    bool by_sigkill = false;
    int64_t largest = 0;  // This is the size at the last scan.
  };
  Loss loss_since_last_scan(const std::vector<Process>& tree);

  MemoryCgroup& cgroup_;
  bool is_for_the_task_;
  bool has_outsiders_ = false;
  std::optional<int64_t> kills_;
  std::optional<int64_t> shared_at_start_;
  int new_kills_ = 0;
  int own_kills_ = 0;
  int possible_kills_ = 0;
  int64_t smallest_victim_ = 0;  // The kernel could not have chosen a smaller process.
  std::unordered_map<pid_t, Process> last_tree_;
  Loss reaped_;
  Loss last_loss_;
};

}  // namespace tu::run
