#include "cli/workplace.h"

#include "host/log_locks.h"

namespace tu::run {

Workplace::Workplace(Options& options, const Capacity& capacity)
    : options_(options),
      capacity_(capacity),
      log_(Log::open(options.log)),
      lock_(lock_log(options.log, log_, options.resume)),
      // Records that go to the terminal are progress enough.
      progress_(isatty(log_.fd()) == 0) {
  options.settings.erase_progress = progress_.enabled();
  if (options.slurm && options.resume) log_abandoned_steps(state_directory(options.log), log_);
}

void Workplace::open(const MakeExecutor& here, Jobserver* jobserver) {
  const Settings& settings = options_.settings;
  srun_settings_ = for_srun(settings);
  local_ = options_.slurm ? here(srun_settings_, nowhere_.emplace(Log::open("/dev/null")), jobserver)
                          : here(settings, log_, jobserver);
  if (options_.slurm) steps_ = step_executor(*local_, settings, log_, state_directory(options_.log));
  if (options_.workers)
    workers_ = worker_executor(crew_.emplace(crew_plan(options_), settings, log_, *local_), *steps_, settings, log_);
  if (options_.keep_order) ordered_.emplace(settings.stdout_to_stderr ? STDERR_FILENO : STDOUT_FILENO);
}

void Workplace::check_fits(const Task& task) const {
  if (!crew_ || crew_->could_run(task, crew_->plan().needs_of(task))) return;
  throw data_error(sformat("{} asks for more CPUs, memory or GPUs than any node of the allocation has",
                           task.name.empty() ? "each task" : quote(task.name)));
}

Tally Workplace::run(Source& source, const Tally& so_far) {
  Executor& executor = workers_ ? *workers_ : steps_ ? *steps_ : *local_;
  return run_to_the_end({source, executor, crew_ ? crew_->capacity() : capacity_.total(), options_.settings, log_,
                         &progress_, say_failure, ordered_ ? &*ordered_ : nullptr, capacity_.slots_are_cpus(), so_far});
}

}  // namespace tu::run
