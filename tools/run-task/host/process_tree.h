// Finds this process's descendants through /proc. A subreaper stays the ancestor of its orphans.
#pragma once

#include <unordered_map>

#include "host/hidden_processes.h"

namespace tu::run {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::string name;
  char state = '?';
  bool forked_only = false;  // It has not called exec since its fork, so it shares pages with its parent.
  bool killed = false;       // It is dying, or has died, of SIGKILL.
  bool dying = false;        // It is exiting for any reason.
  Micros user{};             // Both times include the process's reaped children.
  Micros sys{};
  int64_t start_ticks = 0;
  int64_t faults = 0;
  int64_t faults_of_reaped = 0;
  int64_t virtual_bytes = 0;
  int64_t resident_bytes = 0;
  int64_t ignored_signals = 0;
  int64_t handled_signals = 0;  // These are caught, or are blocked so as to be waited for.

  // A stopped process has the state 't' under --observe, and otherwise 'T'.
  bool is_stopped() const { return state == 'T' || state == 't'; }
  bool handles(int signal) const { return (handled_signals >> (signal - 1) & 1) != 0; }
  bool ignores(int signal) const { return (ignored_signals >> (signal - 1) & 1) != 0; }
};

std::optional<Process> read_process(pid_t pid);
// This uses the clock of Process::start_ticks.
int64_t ticks_now();

// Returns the CPU time of the calling thread.
Micros own_cpu_time();

class ProcessTree {
 public:
  // Starts the tree anew with `root`, whose environment has `marker`. This matters only where /proc hides processes.
  void expect(pid_t root, std::string marker) { hidden_.expect(root, std::move(marker)); }
  // Leaves out a child that is not part of the tree, such as a task's observer. 0 leaves out none.
  void leave_out(pid_t child) { left_out_ = child; }
  // Parents come before their children.
  std::vector<Process> scan();
  bool may_have_hidden_members() const { return hidden_.any_seen(); }

 private:
  // A process that is not our descendant can never become one, so later scans skip it. The value is its inode in /proc,
  // which tells when a pid has been reused.
  std::unordered_map<pid_t, ino_t> unrelated_;
  HiddenProcesses hidden_;
  pid_t left_out_ = 0;
};

}  // namespace tu::run
