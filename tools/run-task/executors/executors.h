// Makes each kind of Executor.
#pragma once

#include "engine/executor.h"
#include "resources/jobserver.h"
#include "schedule/dependencies.h"
#include "slurm/journal.h"
#include "workers/worker_pool.h"

namespace tu::run {

// Runs attempts here, each under a supervisor.
std::unique_ptr<Executor> local_executor(const Settings& settings, Log& log, Jobserver* jobserver);

// Runs each attempt as a step of our allocation, through an srun that `local` starts. The records that the step leaves
// in `directory` come back in the outcome.
std::unique_ptr<Executor> step_executor(Executor& local, SlurmClient& slurm, const Settings& settings,
                                        std::string directory);
// Ends the steps of a killed driver, and logs the records that they left. `is_abandoned` gets each step's attempt id.
void end_abandoned_steps(SlurmClient& slurm, const Strings& directories, const std::function<Log&()>& log,
                         const std::function<bool(const std::string& id)>& is_abandoned);

// Runs attempts on the pool's workers, and gives `steps` the attempts that must be steps.
std::unique_ptr<Executor> worker_executor(WorkerPool& pool, Executor& steps, const Settings& settings);

struct DeliveryRules {
  bool keeps_order = false;
  bool wants_lines = false;
  bool has_one_slot = false;
};
// Wraps a local, step or worker executor. It decides how each attempt's stdout is passed on, writes held output, and
// then logs the records that `inner` has returned.
std::unique_ptr<Executor> delivering_executor(Executor& inner, Source& source, const Settings& settings, Log& log,
                                              DeliveryRules rules);

struct JobSettings {
  std::string log_path;
  bool follow = false;  // The driver stays until the jobs have ended.
  size_t most_queued = SIZE_MAX;
  std::function<std::shared_ptr<const OutputMap>()> output_map = [] { return nullptr; };
};
// Submits attempts as jobs that wait for each other, and takes up the jobs that are in the journal. With no journal, it
// only prints what it would submit.
std::unique_ptr<Executor> job_executor(Journal* journal, const Settings& settings, Log& log, JobSettings jobs);

// Prints each task and its command. On a simulated clock, each task succeeds after exactly its expected time.
std::unique_ptr<Executor> dry_run_executor(const std::vector<Estimate>& estimates);

// Runs nothing, and records as done each task that has its results.
std::unique_ptr<Executor> touch_executor(const Settings& settings, Log& log);

}  // namespace tu::run
