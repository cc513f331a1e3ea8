// Measures what a task's own processes use of its GPUs. What the driver cannot attribute stays unknown.
#pragma once

#include <set>

#include "gpu/card.h"
#include "supervisor/meter.h"

namespace tu::run {

// This class only does the arithmetic, so tests need no process and no clock.
class GpuAccount {
 public:
  // `uses` describes each of the task's GPUs at `age`, when the task's processes were `own`.
  void add(const std::vector<CardUse>& uses, const std::set<pid_t>& own, Micros age);
  void fill(Record& record) const;

 private:
  bool saw_own_ = false;
  bool all_unused_ = true;  // No look has found any process on the GPUs.
  int looks_ = 0;
  Micros last_look_{};
  std::optional<int64_t> peak_;
  bool knows_busy_ = false;
  double busy_time_ = 0;  // The times are in microseconds, summed over the GPUs.
  double known_time_ = 0;
  double active_time_ = 0;   // The task was seen to use a GPU.
  double unknown_time_ = 0;  // The task was on a GPU, and its use was unknown.
  SampleSeries series_;
};

class GpuMeter {
 public:
  // With no GPUs the meter does nothing. It must be made before the command is launched.
  explicit GpuMeter(Strings gpus);

  // Asks the driver, if it is time and the last question has been answered.
  void sample(const std::vector<Process>& processes, Micros age);
  // When this is readable, call take_answer().
  int fd() const;
  void take_answer();
  void fill(Record& record) const;
  // Returns whether the process has a GPU open, or was on one of the task's GPUs at the last answer.
  bool is_used_by(pid_t pid) const;

 private:
  Strings gpus_;
  std::optional<Micros> asked_at_;  // This is the task's age at the question.
  Micros next_{};
  std::set<pid_t> own_;
  std::set<pid_t> users_;  // These were on a GPU at the last answer.
  GpuAccount account_;
};

}  // namespace tu::run
