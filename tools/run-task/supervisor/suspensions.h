// Counts the time for which Ctrl-Z has kept a task stopped. The supervisor is in another process group, and runs on.
#pragma once

#include <unistd.h>

#include <algorithm>

#include "host/process_tree.h"

namespace tu::run {

class Suspensions {
 public:
  // Both the task and run-task must be stopped: a task that alone is stopped is stuck, and a task that runs is at work.
  // The time between two looks counts if either look found both stopped.
  void look(ProcessTree& tree) {
    const bool is_stopped = read_process(getppid()).value_or(Process()).is_stopped() &&
                            std::ranges::any_of(tree.scan(), &Process::is_stopped);
    const Clock::time_point now = Clock::now();
    if (is_stopped || is_stopped_) total_ += now - last_look_;
    is_stopped_ = is_stopped;
    last_look_ = now;
  }

  bool is_stopped() const { return is_stopped_; }
  Clock::duration total() const { return total_; }

 private:
  bool is_stopped_ = false;
  Clock::time_point last_look_ = Clock::now();
  Clock::duration total_{};
};

}  // namespace tu::run
