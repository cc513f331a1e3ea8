#include <sys/stat.h>

#include "cli/loaded.h"
#include "cli/modes.h"
#include "cli/workplace.h"
#include "engine/engine.h"
#include "files/attempt_files.h"
#include "frame/frame.h"
#include "host/identity.h"
#include "host/log_locks.h"
#include "live/live_runs.h"
#include "resources/capacity.h"
#include "sources/early_history.h"
#include "sys/environment.h"

namespace tu::run {
namespace {

constexpr size_t kManySteps = 1000;

// As under `srun --pty`, the step that we are in may hold the CPUs, so that ours would wait for ever.
bool steps_can_start(const Task& defaults, const TaskGraph* graph, SlurmClient& slurm) {
  if (!in_slurm_step() || env("SLURM_STEP_NUM_NODES") != env("SLURM_JOB_NUM_NODES")) return true;
  const auto overlaps = [](const Task& task) { return std::ranges::count(task.slurm_args, "--overlap") > 0; };
  bool all_overlap = graph != nullptr || overlaps(defaults);
  for (Node task = 0; graph != nullptr && task < graph->size() && all_overlap; ++task) {
    all_overlap = overlaps(graph->as_written(task));
  }
  if (all_overlap || slurm.can_start_step()) return true;
  const std::string problem = sformat("step {} holds the allocation's CPUs, so no other step can start", slurm_id());
  if (env_integer("SLURM_JOB_NUM_NODES") > 1) throw usage_error(problem + "; use salloc or sbatch in place of srun");
  cli::warn(problem + "; running the tasks in this one, as without --slurm");
  return false;
}

// Whether its tasks can start while it is still being written. One in a file is checked whole first.
bool is_a_live_list(const Options& options) {
  const std::string& file = options.list.each;
  if (file.empty() || options.task.declares_files() || !options.patterns.empty() || options.dry_run) return false;
  struct stat info {};
  return (file == "-" ? fstat(STDIN_FILENO, &info) : stat(file.c_str(), &info)) == 0 && !S_ISREG(info.st_mode);
}

Tally run_planned(const Options& options, const Loaded& loaded, const Plan& plan, Workplace& workplace) {
  const TaskGraph& graph = loaded.graph;
  GraphSource source(graph, plan, loaded.estimates, options.settings, Purpose::running);
  Tally tally = workplace.run(source);
  // Makers that never write the same twice could call for round after round, so the last makes all that may be needed.
  constexpr int kMostRounds = 16;
  std::optional<Choice> choice = source.unfinished_business(loaded.choice);
  for (int round = 2; choice && round <= kMostRounds; ++round) {
    const Remake remake = round < kMostRounds ? Remake::for_those_that_run : Remake::for_those_that_may;
    const Plan next(graph, history_of(options, graph), *choice, remake, options.settings.hash_limit);
    GraphSource rest(graph, next, loaded.estimates, options.settings, Purpose::running);
    tally = workplace.run(rest, tally);
    choice = rest.unfinished_business(*choice);
  }
  if (!graph.files().empty() && tally.finished > 0) await_the_file_clock();
  return tally;
}

Tally show_plan(const Options& options, const Loaded& loaded, const Amounts& capacity) {
  const Remake remake = options.touch ? Remake::for_none : Remake::for_those_that_may;
  const Plan plan = make_plan(options, loaded, history_of(options, loaded.graph), remake);
  GraphSource source(loaded.graph, plan, loaded.estimates, options.settings, Purpose::showing);
  Log nowhere = Log::open("/dev/null");
  return run_to_the_end({source, *dry_run_executor(source.estimates()), capacity, options.settings, nowhere});
}

Tally touch(const Options& options, const Loaded& loaded, Log& log) {
  const Plan plan = make_plan(options, loaded, history_of(options, loaded.graph), Remake::for_none);
  GraphSource source(loaded.graph, plan, loaded.estimates, options.settings, Purpose::touching);
  Tally tally = run_to_the_end({source, *touch_executor(options.settings, log), {}, options.settings, log});
  await_the_file_clock();
  return tally;
}

Tally run_here_or_as_steps(Options& options, const MakeExecutor& here, SlurmClient& slurm) {
  const std::unique_ptr<Jobserver> jobserver = options.slurm ? nullptr : Jobserver::connect();
  Capacity::Limits limits{options.slots, options.mem_total, jobserver != nullptr, options.keep_order ? 1U : 0U};
  if (options.slurm) limits.allocated_cpus = allocated_cpus();
  std::optional<Capacity> capacity(std::in_place, options.settings, limits);
  const auto needs_of = [&](const Task& task) {
    return options.workers && !options.dry_run ? crew_plan(options).needs_of(task) : capacity->needs_of(task);
  };
  std::optional<Loaded> loaded;
  std::optional<EarlyHistory> early;
  if (!is_a_live_list(options)) {
    if (options.resume && !options.dry_run) early.emplace(options.log);
    loaded = load(options, needs_of);
  }
  if (loaded && options.dry_run) return show_plan(options, *loaded, capacity->total());
  if (options.slurm && !options.workers && !steps_can_start(options.task, loaded ? &loaded->graph : nullptr, slurm)) {
    options.slurm = false;
    limits.allocated_cpus.reset();
    capacity.emplace(options.settings, limits);
    for (Node task = 0; loaded && task < loaded->graph.size(); ++task)
      loaded->estimates[task].needs = capacity->needs_of(loaded->graph.as_written(task));
  }
  if (loaded) {
    Workplace workplace(options, *capacity);
    const auto number_of = [&loaded](std::string_view name) { return loaded->graph.find(name); };
    const Plan plan =
        make_plan(options, *loaded, early ? early->take(number_of) : History(), Remake::for_those_that_run);
    early.reset();
    const std::vector<Node> to_run = plan.included();
    if (options.slurm && !options.workers && to_run.size() >= kManySteps) {
      cli::say(sformat("this makes {} Slurm steps; --workers makes one for each node", to_run.size()));
    }
    if (to_run.empty()) options.workers = false;
    workplace.open(here, jobserver.get());
    for (const Node task : options.workers ? to_run : std::vector<Node>())
      workplace.check_fits(loaded->graph.as_written(task));
    return run_planned(options, *loaded, plan, workplace);
  }
  TaskList list(options.task, options.list);
  const Amounts needs = needs_of(options.task);
  Workplace workplace(options, *capacity);
  const auto source =
      list_source(list, TextInput(options.list.each), needs, options.resume ? options.log : "", options.allow_empty);
  workplace.open(here, jobserver.get());
  workplace.check_fits(options.task);
  return workplace.run(*source);
}

// Refuses if a job's task has changed.
void note_living_jobs(const std::list<Job>& jobs, const TaskGraph& graph, History& history) {
  for (const Job& job : jobs) {
    const Task& task = job.attempt.task;
    const auto node = graph.find(task.name);
    if (!node || spec_of(graph.as_written(*node)) != spec_of(task)) {
      throw data_error(
          sformat("job {} runs {}, which has since changed; --cancel it first", job.slurm_id(), quote(task.name)));
    }
    history.note_running(*node);
  }
}

Tally run_as_jobs(const Options& options, SlurmClient& slurm) {
  // Slurm, not the engine, keeps the jobs within what there is.
  Loaded loaded = load(options, no_needs);
  Log log = Log::open(options.dry_run ? "/dev/null" : options.log);
  const Fd lock = options.dry_run ? Fd() : lock_log(options.log, log, true);
  const auto journal = options.dry_run ? nullptr : std::make_unique<Journal>(slurm, options.log, log);
  if (journal) journal->collect(true);
  if (journal && !journal->jobs().empty() && !options.resume) {
    const std::string mend = "--resume takes them up, and --cancel ends them";
    throw Error(ErrorKind::system, "jobs of an earlier run on this log are still in Slurm; " + mend);
  }
  History history = history_of(options, loaded.graph);
  if (journal) note_living_jobs(journal->jobs(), loaded.graph, history);
  const Plan plan = make_plan(options, loaded, std::move(history), Remake::for_those_that_may);

  if (journal) journal->tidy();
  JobSettings jobs{options.log, options.wait && journal};
  if (jobs.follow && options.slots) jobs.most_queued = static_cast<size_t>(*options.slots);
  cli::Progress progress(jobs.follow);
  GraphSource source(loaded.graph, plan, std::move(loaded.estimates), options.settings,
                     journal ? Purpose::submitting : Purpose::showing_jobs);
  const auto executor = job_executor(journal.get(), options.settings, log, jobs);
  Settings unwatched = options.settings;
  unwatched.watched_log.clear();  // the jobs show themselves
  Tally tally = run_to_the_end({source, *executor, {}, jobs.follow ? options.settings : unwatched, log, &progress});
  if (journal) journal->tidy();
  return tally;
}

}  // namespace

Tally run_graph(Options options, const MakeExecutor& here, SlurmClient& slurm) {
  const bool has_log = options.has_log();
  if (options.log.empty()) options.log = options.list.given() ? "/dev/null" : "-";
  if (!options.settings.watched_log.empty()) remove_dead_runs(options.log);
  options.settings.in_graph = true;
  options.settings.stdout_to_stderr = options.log == "-";
  options.settings.exact_stdout = options.list.given() && options.log != "-";
  if (options.touch) {
    const Loaded loaded = load(options, no_needs);
    if (options.dry_run) return show_plan(options, loaded, {});
    Log log = Log::open(options.log);
    const Fd lock = lock_log(options.log, log, true);
    return touch(options, loaded, log);
  }
  if (!options.slurm || inside_allocation()) return run_here_or_as_steps(options, here, slurm);
  if (options.workers) throw usage_error("--workers needs an allocation; run this under sbatch or salloc");
  if (!has_log) throw usage_error("outside an allocation, --slurm needs --log FILE or --log DIR/");
  if (options.keep_order) throw usage_error("--keep-order cannot order jobs, whose output Slurm keeps in files");
  if (options.settings.deadline)
    throw usage_error("--deadline is for a run that stays with its tasks, and not for jobs");
  return run_as_jobs(options, slurm);
}

int judge_single(const Options& options) {
  const Loaded loaded = load_one(options);
  if (options.dry_run) return show_plan(options, loaded, {}).conclude();
  if (options.touch) {
    Log log = Log::open(options.log);
    return touch(options, loaded, log).conclude();
  }
  const Node task = loaded.graph.size() - 1;
  const Plan plan = make_plan(options, loaded, history_of(options, loaded.graph), Remake::for_none);
  const bool is_new = plan.why(task).reason == Reason::never_ran;
  const std::string verdict = plan.includes(task) ? "running again: " + plan.why(task).text() : "up to date";
  if (!is_new) cli::say(sformat("{}: {}", printable(loaded.graph.name(task)), verdict));
  return plan.includes(task) ? kMustRun : 0;
}

Tally run_map(Options options, const MakeExecutor& here) {
  Settings& settings = options.settings;
  cli::Progress progress(isatty(STDOUT_FILENO) == 0);
  settings.in_graph = true;
  settings.erase_progress = progress.enabled();
  widen_pipe(STDOUT_FILENO);
  try {
    refuse_absent_inputs(options.task, [](const File& input) { return mentions(input.path, {"{}"}); });
    Log log = Log::open(options.log.empty() ? "/dev/null" : options.log);
    const std::unique_ptr<Jobserver> jobserver = Jobserver::connect();
    Capacity capacity(settings, {options.slots, options.mem_total, jobserver != nullptr, kDescriptorsForAMapSlot});
    const Amounts needs = capacity.needs_of(options.task);
    const auto executor = here(settings, log, jobserver.get());
    const auto source = map_source(options.task, needs, capacity.total());
    return run_to_the_end({*source, *executor, capacity.total(), settings, log, &progress});
  } catch (const Error&) {
    write_all(STDOUT_FILENO, kUnterminated, "stdout");
    throw;
  }
}

}  // namespace tu::run
