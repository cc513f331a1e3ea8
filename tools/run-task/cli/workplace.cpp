#include "cli/workplace.h"

namespace tu::run {

Workplace::Workplace(const Options& options, const Capacity& capacity, SlurmClient& slurm)
    : options_(options),
      capacity_(capacity),
      slurm_(slurm),
      log_(Log::open(options.log)),
      lock_(lock_log(options.log, log_, options.resume)),
      // Records that go to the terminal are progress enough.
      progress_(isatty(log_.fd()) == 0) {
  settings_.erase_progress = progress_.enabled();
  settings_.returns_records = options.keep_order;
}

void Workplace::open(Place place, const MakeExecutor& here, Jobserver* jobserver) {
  srun_settings_ = for_srun(settings_);
  local_ = place != Place::here ? here(srun_settings_, nowhere_.emplace(Log::open("/dev/null")), jobserver)
                                : here(settings_, log_, jobserver);
  if (place != Place::here) steps_ = step_executor(*local_, slurm_, settings_, state_directory(options_.log));
  if (place == Place::workers)
    workers_ =
        worker_executor(pool_.emplace(pool_options(options_), settings_, log_, slurm_, *local_), *steps_, settings_);
}

void Workplace::check_fits(const Task& task) const {
  if (!pool_ || pool_->could_run(task, pool_->options().needs_of(task))) return;
  throw data_error(sformat(
      "{} asks for more CPUs, memory or GPUs than any node of the allocation has; ask for less, or allocate more",
      task.name.empty() ? "each task" : quote(task.name)));
}

Tally Workplace::run(Source& source) {
  const auto count_capacity = [this] { return pool_ ? pool_->capacity() : capacity_.total(); };
  const bool is_watched = isatty(settings_.stdout_to_stderr ? STDERR_FILENO : STDOUT_FILENO) != 0;
  const DeliveryRules rules{.keeps_order = options_.keep_order,
                            .wants_lines = options_.line_buffer || settings_.tag || is_watched,
                            .has_one_slot = count_capacity().slots == 1};
  const auto executor = delivering_executor(workers_ ? *workers_
                                            : steps_ ? *steps_
                                                     : *local_,
                                            source, settings_, log_, rules);
  return run_to_the_end({.source = source,
                         .executor = *executor,
                         .capacity = count_capacity(),
                         .settings = settings_,
                         .log = log_,
                         .progress = &progress_,
                         .slots_are_cpus = capacity_.slots_are_cpus(),
                         .notes_starts = true,
                         .count_capacity = count_capacity});
}

}  // namespace tu::run
