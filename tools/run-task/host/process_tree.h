// This process's descendants, found through /proc. A subreaper stays the ancestor of its orphans.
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
  bool forked_only = false;  // no exec since its fork, so it shares pages with its parent
  bool killed = false;       // it is dying, or has died, of SIGKILL
  bool dying = false;        // of anything
  Micros user{};             // its own and its reaped children's
  Micros sys{};
  int64_t start_ticks = 0;
  int64_t faults = 0;
  int64_t faults_of_reaped = 0;
  int64_t virtual_bytes = 0;
  int64_t resident_bytes = 0;
  int64_t ignored_signals = 0;
  int64_t handled_signals = 0;  // caught, or blocked so as to be waited for

  // A process that --observe watches shows a small t where another would show a capital.
  bool is_stopped() const { return state == 'T' || state == 't'; }
  bool handles(int signal) const { return (handled_signals >> (signal - 1) & 1) != 0; }
  bool ignores(int signal) const { return (ignored_signals >> (signal - 1) & 1) != 0; }
};

std::optional<Process> read_process(pid_t pid);
// On the clock of Process::start_ticks.
int64_t ticks_now();

// The CPU time of the calling thread.
Micros own_cpu_time();

class ProcessTree {
 public:
  // For where /proc hides processes: the tree starts anew with `root`, whose environment has `marker`.
  void expect(pid_t root, std::string marker) { hidden_.expect(root, std::move(marker)); }
  // A child that is no part of the tree, such as a task's observer; 0 for none.
  void leave_out(pid_t child) { left_out_ = child; }
  // Parents come before their children.
  std::vector<Process> scan();
  bool may_have_hidden_members() const { return hidden_.any_seen(); }

 private:
  // Processes known to be no descendants, which they can never become, by their inode in /proc: a reused
  // pid has a new one. They cost nothing on later scans.
  std::unordered_map<pid_t, ino_t> strangers_;
  HiddenProcesses hidden_;
  pid_t left_out_ = 0;
};

}  // namespace tu::run
