// The log and the executor of a run whose tasks last no longer than its driver: here, as steps, or on workers.
#pragma once

#include "cli/options.h"
#include "engine/engine.h"
#include "executors/executors.h"
#include "host/log_locks.h"
#include "resources/capacity.h"

namespace tu::run {

inline PoolOptions pool_options(const Options& options) { return {options.slots, options.task.slurm_args}; }

class Workplace {
 public:
  Workplace(const Options& options, const Capacity& capacity, SlurmClient& slurm);

  Log& log() { return log_; }

  // Makes the executor. From here on, signals cancel the run.
  void open(Place place, const MakeExecutor& here, Jobserver* jobserver);
  // Throws a data error if none of the workers could ever run the task. Call open() first.
  void check_fits(const Task& task) const;
  Tally run(Source& source);

 private:
  const Options& options_;
  const Capacity& capacity_;
  SlurmClient& slurm_;
  Log log_;
  LogLock lock_;
  cli::Progress progress_;
  Settings settings_ = options_.settings;
  Settings srun_settings_;
  std::optional<Log> nowhere_;
  std::unique_ptr<Executor> local_;
  std::unique_ptr<Executor> steps_;
  std::optional<WorkerPool> pool_;
  std::unique_ptr<Executor> workers_;
};

}  // namespace tu::run
