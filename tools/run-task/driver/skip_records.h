// Records for tasks that never started.
#pragma once

#include <unordered_map>

#include "driver/plan.h"
#include "driver/tally.h"
#include "log.h"
#include "task/scheduler.h"

namespace tu::run {

// The task called `cause` did not succeed, and this one depends on it.
Record dependant_record(const Job& job, const Settings& settings, std::string_view cause);
// The run was stopped: by the failure of the task called `cause`, if that is known.
Record stopped_record(const Job& job, const Settings& settings, std::string_view cause = {});

// Writes a record for each task that the scheduler has given up since the last call.
// `retries` holds the jobs of those that were waiting for another attempt.
void record_skips(Scheduler& scheduler, const Plan& plan, std::unordered_map<Node, Job>& retries,
                  const Settings& settings, Log& log, Tally& tally);

}  // namespace tu::run
