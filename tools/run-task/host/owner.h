// Describes the process that a file beside the log belongs to, so that other processes can tell whether it has ended.
// Time is no evidence, because a process that has been stopped, or whose node hangs, may go on at any moment.
#pragma once

#include <optional>
#include <string>

namespace tu::run {

enum class Fate { alive, ended, unknown };

// Says on which machines a process's lock on a file keeps other processes out.
enum class LockReach { nowhere, its_machine, everywhere };
LockReach reach_of_locks(int fd);

struct Owner {
  std::string boot;
  int pid = 0;
  int64_t born = 0;
  int session = 0;
  // Earlier releases stored only the above.
  std::string machine;
  std::optional<int64_t> pid_namespace;
  int lock_reach = static_cast<int>(LockReach::everywhere);
  bool holds_a_claim = false;  // The claim lasts until the process ends.
  // The rest are set only for a process on a node, which Slurm ends with its job or step.
  std::string cluster;
  std::string job;
  std::string step;
  int64_t restarts = 0;

  // Describes this process, which holds a lock of that reach.
  static Owner ourselves(LockReach reach);

  bool is_on_this_machine() const;
  bool is_same_process(const Owner& other) const {
    return boot == other.boot && pid == other.pid && born == other.born;
  }
  // This goes only by the processes that this machine can see.
  Fate fate() const;
  // Returns whether the owner's lock would have excluded a lock of ours. If so, and we hold ours, the owner has ended.
  bool shares_locks_with_us(LockReach ours) const;
  bool has_ended_in_slurm() const;
  // Returns text such as "process 12 on login1".
  std::string description() const;

  static void each_field(auto& self, auto&& field) {
    field("boot", self.boot);
    field("pid", self.pid);
    field("born", self.born);
    field("session", self.session);
    field("machine", self.machine);
    field("pid_namespace", self.pid_namespace);
    field("lock_reach", self.lock_reach);
    field("holds_a_claim", self.holds_a_claim);
    field("cluster", self.cluster);
    field("job", self.job);
    field("step", self.step);
    field("restarts", self.restarts);
  }
};

}  // namespace tu::run
