// Measures what a task's own processes use of its GPUs. What the driver cannot attribute stays unknown.
#pragma once

#include <set>

#include "gpu/card.h"
#include "supervisor/meter.h"

namespace tu::run {

// The arithmetic, with no process and no clock.
class GpuAccount {
 public:
  // `uses` has each of its GPUs as it was at `age`, when the task's processes were `own`.
  void add(const std::vector<CardUse>& uses, const std::set<pid_t>& own, Micros age);
  void fill(Record& record) const;

 private:
  bool saw_own_ = false;
  bool all_unused_ = true;  // by anyone, at every look
  int looks_ = 0;
  Micros last_look_{};
  std::optional<int64_t> peak_;
  bool knows_busy_ = false;
  double busy_time_ = 0;  // in microseconds, summed over the GPUs
  double known_time_ = 0;
  double active_time_ = 0;   // in which it was seen to use a GPU at all
  double unknown_time_ = 0;  // in which it was on one, and there was no telling
  SampleSeries series_;
};

class GpuMeter {
 public:
  // With no GPUs it does nothing. It must be made before the command is launched.
  explicit GpuMeter(Strings gpus);

  // Asks the driver, if it is time and the last question has been answered.
  void sample(const std::vector<Process>& processes, Micros age);
  // When this is readable, call take_answer().
  int fd() const;
  void take_answer();
  void fill(Record& record) const;
  // Whether the process has one of the task's GPUs open, or was on one at the last answer.
  bool is_used_by(pid_t pid) const;

 private:
  Strings gpus_;
  std::optional<Micros> asked_at_;  // the task's age
  Micros next_{};
  std::set<pid_t> own_;
  std::set<pid_t> users_;  // at the last answer
  GpuAccount account_;
};

}  // namespace tu::run
