#include "driver/graph_run.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "cli/program.h"
#include "driver/capacity.h"
#include "driver/dry_run.h"
#include "driver/graph_loop.h"
#include "driver/resume.h"
#include "slurm/batch.h"
#include "slurm/commands.h"

namespace tu::run {

Tally run_graph(Options options) {
  Settings& settings = options.settings;
  const bool as_jobs = options.slurm && !inside_allocation();
  if (as_jobs && (options.log.empty() || options.log == "-"))
    throw usage_error("outside an allocation, --slurm needs --log FILE or --log DIR/");
  if (options.log.empty()) options.log = "-";
  settings.in_graph = true;
  settings.stdout_to_stderr = options.log == "-";
  Capacity capacity(options);

  std::vector<Entry> entries;
  TextInput input(options.graph);
  const Plan plan(input, options.task, [&](const Task& task) {
    entries.push_back({capacity.needs_of(task), task.resources.time.value_or(Micros(-1)), task.on_failure});
  });
  if (plan.size() == 0 && !options.allow_empty) {
    throw data_error({input.name()}, "no tasks; did the program before this one fail? --allow-empty accepts it");
  }
  if (as_jobs) return run_as_jobs(plan, options);
  const bool times_are_stated =
      std::ranges::any_of(entries, [](const Entry& entry) { return entry.time.count() >= 0; });

  std::optional<Log> log;
  std::optional<DriverLock> lock;
  if (!options.dry_run) lock.emplace(options.log, log.emplace(Log::open(options.log)), options.resume);
  std::optional<Steps> steps;
  if (options.slurm && log) steps.emplace(options.log, *log, settings, options.resume);
  if (options.resume) {
    const std::vector<bool> finished = finished_tasks(plan, read_last_attempts(options.log, plan), options.redo);
    for (Node task = 0; task < plan.size(); ++task) entries[task].done = finished[task];
    const auto count = static_cast<size_t>(std::count(finished.begin(), finished.end(), true));
    if (count > 0) cli::say(sformat("resuming: {} of {} done already", count, counted(plan.size(), "task")));
  }

  Scheduler scheduler(plan.successors(), std::move(entries), capacity.total());
  if (!log) {
    print_plan(plan, scheduler);
    return {};
  }
  return run_to_the_end(
      {plan, scheduler, settings, *log, capacity.jobserver(), times_are_stated, steps ? &*steps : nullptr});
}

}  // namespace tu::run
