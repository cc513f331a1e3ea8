// The kinds of Executor.
#pragma once

#include "engine/executor.h"
#include "resources/jobserver.h"
#include "schedule/dependencies.h"
#include "slurm/journal.h"
#include "workers/worker_pool.h"

namespace tu::run {

// Runs attempts here, each under a supervisor.
std::unique_ptr<Executor> local_executor(const Settings& settings, Log& log, Jobserver* jobserver);

// Inside an allocation: has `local` run an srun for each attempt, and returns the records that the step leaves in
// `directory`.
std::unique_ptr<Executor> step_executor(Executor& local, SlurmClient& slurm, const Settings& settings,
                                        std::string directory);
// Ends the steps of a killed driver, and logs what they left there. `is_abandoned` is given each one's attempt id.
void end_abandoned_steps(SlurmClient& slurm, const Strings& directories, const std::function<Log&()>& log,
                         const std::function<bool(const std::string& id)>& is_abandoned);

// Inside one too: has the pool's workers run the attempts, and `steps` those that must be steps.
std::unique_ptr<Executor> worker_executor(WorkerPool& pool, Executor& steps, const Settings& settings);

struct DeliveryRules {
  bool keeps_order = false;
  bool wants_lines = false;
  bool has_one_slot = false;
};
// Goes around any of those three. It decides how each attempt's stdout is passed on, writes what was held, and then
// logs the records that `inner` has returned.
std::unique_ptr<Executor> delivering_executor(Executor& inner, Source& source, const Settings& settings, Log& log,
                                              DeliveryRules rules);

struct JobSettings {
  std::string log_path;
  bool follow = false;  // until they have ended
  size_t most_queued = SIZE_MAX;
  std::function<std::shared_ptr<const OutputMap>()> output_map = [] { return nullptr; };
};
// Outside one: submits attempts as jobs that wait for each other, and takes up those in the journal.
// With no journal, it only prints what it would submit.
std::unique_ptr<Executor> job_executor(Journal* journal, const Settings& settings, Log& log, JobSettings jobs);

// Prints each task and its command, and has it succeed in just its expected time, on an invented clock.
std::unique_ptr<Executor> dry_run_executor(const std::vector<Estimate>& estimates);

// Runs nothing, and records as done each task that has its results.
std::unique_ptr<Executor> touch_executor(const Settings& settings, Log& log);

}  // namespace tu::run
