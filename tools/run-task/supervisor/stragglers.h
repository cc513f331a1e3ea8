// Tells whether the processes that a command has left behind are still at work.
//
// A straggler is at work if it uses a tenth of a core, moves data, waits for a disk, or changes the task's outputs. A
// loop that wakes now and then to look at something, as a monitor does, is idle: waiting for it would never end.
#pragma once

#include "fingerprint/fingerprinter.h"
#include "host/process_tree.h"
#include "model/attempt.h"

namespace tu::run {

class Stragglers {
 public:
  explicit Stragglers(const Task& task) : outputs_(outputs_of(task)) {}

  // `processes` are as they are now. Returns how long it is since they were last seen to work.
  Micros idle_for(const std::vector<Process>& processes);
  // The stragglers' idle time starts anew.
  void note_work() {
    last_busy_ = Clock::now();
    since_busy_ = {};
  }

 private:
  struct Work {
    Micros cpu{};
    int64_t bytes = 0;
  };

  uint64_t stamp_of_outputs() const;

  Files outputs_;
  std::unordered_map<pid_t, Work> so_far_;
  Work since_busy_;
  Clock::time_point last_busy_ = Clock::now();
  Clock::time_point outputs_seen_{};
  uint64_t outputs_stamp_ = 0;
};

}  // namespace tu::run
