// What --resume learns from the log, and the locks that keep two drivers from resuming the same work.
#pragma once

#include "driver/plan.h"
#include "log.h"
#include "record/last_attempt.h"

namespace tu::run {

// Held for the length of a run. Plain runs may share a log; one that resumes must have it to itself.
class DriverLock {
 public:
  // With `alone`, also waits for the supervisors of a killed driver to finish their records.
  DriverLock(const std::string& log_path, Log& log, bool alone);

 private:
  Fd file_;
};

// By task. A missing log is an empty one.
std::vector<LastAttempt> read_last_attempts(const std::string& log_path, const Plan& plan);

// By task: its latest record is ok, its spec is the same, and no prerequisite has run since or will run now.
// Those named in `redo` are never finished.
std::vector<bool> finished_tasks(const Plan& plan, const std::vector<LastAttempt>& attempts, const Strings& redo);

}  // namespace tu::run
