#include <fcntl.h>
#include <sys/stat.h>

#include "cli/live_jobs.h"
#include "cli/modes.h"
#include "cli/workplace.h"
#include "engine/engine.h"
#include "frame/frame.h"
#include "host/identity.h"
#include "host/log_locks.h"
#include "live/live_runs.h"
#include "planning/clean.h"
#include "resources/capacity.h"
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

// Whether a list's tasks can start while the list is still being written. A list in a file is checked whole first.
bool is_a_live_list(const Options& options) {
  if (options.list.each.empty() || options.task.declares_files() || !options.patterns.empty() || options.dry_run)
    return false;
  if (!options.list.requests.empty()) return false;
  const std::string& file = options.list.each.front();
  struct stat info {};
  return (file == "-" ? fstat(STDIN_FILENO, &info) : stat(file.c_str(), &info)) == 0 && !S_ISREG(info.st_mode);
}

std::optional<History> history_for(const Options& options, const KnownGraph& known) {
  if (!needs_history(options, !known.graph.files().empty())) return std::nullopt;
  return History::read(options.settings.kept_log);
}

History::IsOurs may_be_a_task_of(const TaskGraph& graph) {
  return [&graph](std::string_view name) { return !graph.subgraphs().empty() || graph.find(name).has_value(); };
}

// Runs a graph or a list whose tasks last no longer than this driver: here, as steps, or on workers.
class AttendedRun {
 public:
  AttendedRun(const Options& options, const MakeExecutor& here, SlurmClient& slurm)
      : options_(options),
        here_(here),
        slurm_(slurm),
        jobserver_(options.place == Place::here ? Jobserver::connect() : nullptr) {
    move_to(options.place);
  }

  Tally run_graph() {
    std::optional<EarlyHistory> early;
    if (options_.resume) early.emplace(options_.settings.kept_log);
    KnownGraph known = load(options_, [this](const Task& task) { return needs_of(task); });
    const TaskGraph& graph = known.graph;
    if (options_.dry_run)
      return show_plan(options_, known, early ? early->take() : history_for(options_, known), capacity_->total());
    if (place_ == Place::steps && !steps_can_start(options_.task, &graph, slurm_)) {
      move_to(Place::here);
      for (Node task = 0; task < graph.size(); ++task) known.estimates[task].needs = needs_of(graph.as_written(task));
    }

    Workplace workplace(options_, *capacity_, slurm_);
    settle_jobs(options_, slurm_, workplace.log(), may_be_a_task_of(graph));
    settle_earlier_runs(options_, slurm_, [&workplace]() -> Log& { return workplace.log(); });
    Planned planned(options_, known, early ? early->take() : history_for(options_, known), Remake::for_those_that_run);
    planned.announce();
    planned.renew_records([&workplace]() -> Log& { return workplace.log(); });
    const std::vector<Node> to_run = planned.plan().included();
    if (place_ == Place::steps && to_run.size() >= kManySteps) {
      cli::say(sformat("this makes {} Slurm steps; --workers makes one for each node", to_run.size()));
    }
    workplace.open(to_run.empty() ? Place::here : place_, here_, jobserver_.get());
    for (const Node task : place_ == Place::workers ? to_run : std::vector<Node>())
      workplace.check_fits(graph.as_written(task));
    known.rules.needs_of = [&](const Task& task) {
      workplace.check_fits(task);
      return needs_of(task);
    };
    GraphSource source = planned.source(Purpose::running, workplace.log());
    return workplace.run(source);
  }

  Tally run_live_list() {
    if (place_ == Place::steps && !steps_can_start(options_.task, nullptr, slurm_)) move_to(Place::here);
    TaskList list(options_.task, options_.list, options_.most_cpus);
    const Amounts needs = needs_of(options_.task);
    Workplace workplace(options_, *capacity_, slurm_);
    // The list's tasks are not known yet, so any job on the log may belong to one of them.
    if (options_.settings.parent.empty()) settle_jobs(options_, slurm_, workplace.log(), {});
    settle_earlier_runs(options_, slurm_, [&workplace]() -> Log& { return workplace.log(); });
    std::optional<History> history;
    if (needs_history(options_, options_.task.has_files())) history = History::read(options_.settings.kept_log);
    Examiner examiner(options_.settings, options_.resume, std::move(history),
                      [](std::string_view /*name*/) { return false; });
    const auto source = list_source(list, TextInput(options_.list.each.front()), needs, examiner, workplace.log(),
                                    options_.allow_empty);
    workplace.open(place_, here_, jobserver_.get());
    workplace.check_fits(options_.task);
    return workplace.run(*source);
  }

 private:
  void move_to(Place place) {
    place_ = place;
    Capacity::Limits limits{options_.slots, options_.mem_total, jobserver_ != nullptr};
    if (place != Place::here) limits.allocated_cpus = allocated_cpus();
    capacity_.emplace(options_.settings, limits);
  }

  Amounts needs_of(const Task& task) {
    return place_ == Place::workers && !options_.dry_run ? pool_options(options_).needs_of(task)
                                                         : capacity_->needs_of(task);
  }

  const Options& options_;
  const MakeExecutor& here_;
  SlurmClient& slurm_;
  std::unique_ptr<Jobserver> jobserver_;
  Place place_ = Place::here;
  std::optional<Capacity> capacity_;
};

Tally run_as_jobs(const Options& options, SlurmClient& slurm) {
  // Slurm, not the engine, keeps the jobs within what there is.
  KnownGraph known = load(options, no_needs);
  Log log = Log::open(options.dry_run ? "/dev/null" : options.log);
  const LogLock lock = options.dry_run ? LogLock() : lock_log(options.log, log, true);
  const auto journal = options.dry_run ? nullptr : std::make_unique<Journal>(slurm, options.log, log);
  if (journal) {
    settle_earlier_runs(options, slurm, [&log]() -> Log& { return log; });
    journal->collect(true);
  }
  if (journal && !journal->jobs().empty() && !options.resume) {
    const std::string mend = "--resume takes them up, and --cancel ends them";
    throw Error(ErrorKind::system, "jobs of an earlier run on this log are still in Slurm; " + mend);
  }
  std::optional<Planned> plan;
  // Other jobs may end while the outdated ones are being cancelled, so the plan is then made again.
  for (bool is_settled = false; !is_settled;) {
    std::optional<History> history = history_for(options, known);
    if (history && journal) note_live_jobs(journal->jobs(), *history);
    if (history && !journal) note_killed_runs(options, *history);
    const bool has_live_jobs = journal && !journal->jobs().empty();
    plan.emplace(options, known, std::move(history), Remake::for_those_that_may, has_live_jobs);
    if (has_live_jobs) refuse_changed_jobs(journal->jobs(), known.graph, options.settings);
    is_settled = !has_live_jobs || !cancel_outdated_jobs(*journal, *plan);
    if (is_settled && has_live_jobs) plan->set_strays_aside();
  }
  Planned& planned = *plan;
  if (const auto maker = planned.maker_to_run(); maker && journal && !options.wait) {
    throw usage_error(sformat("{} makes a subgraph, whose jobs only a run that stays can submit; add --wait",
                              quote(known.graph.name(*maker))));
  }
  planned.announce();
  if (journal) {
    planned.renew_records([&log]() -> Log& { return log; });
    journal->tidy();
  }

  JobSettings jobs{options.log, options.wait && journal};
  if (jobs.follow && options.slots) jobs.most_queued = static_cast<size_t>(*options.slots);
  cli::Progress progress(jobs.follow);
  GraphSource source = planned.source(journal ? Purpose::submitting : Purpose::showing_jobs, log);
  jobs.output_map = [&source] { return source.output_map(); };
  const auto executor = job_executor(journal.get(), options.settings, log, jobs);
  Settings unwatched = options.settings;
  unwatched.watched_log.clear();  // each job shows its own live status
  Tally tally = run_to_the_end({.source = source,
                                .executor = *executor,
                                .settings = jobs.follow ? options.settings : unwatched,
                                .log = log,
                                .progress = &progress,
                                .notes_starts = journal != nullptr});
  if (journal) journal->tidy();
  return tally;
}

Tally touch_graph(const Options& options, SlurmClient& slurm) {
  KnownGraph known = load(options, no_needs);
  if (options.dry_run) return show_plan(options, known, history_for(options, known), {});
  Log log = Log::open(options.log);
  const LogLock lock = lock_log(options.log, log, true);
  settle_jobs(options, slurm, log, may_be_a_task_of(known.graph));
  settle_earlier_runs(options, slurm, [&log]() -> Log& { return log; });
  return touch(options, known, History::read(options.settings.kept_log), log);
}

Tally clean_graph(const Options& options, SlurmClient& slurm) {
  KnownGraph known = load(options, no_needs);
  if (!path_exists(options.log)) throw os_error(options.log, ENOENT);
  Log log = Log::open(options.dry_run ? "/dev/null" : options.log);
  const LogLock lock = options.dry_run ? LogLock() : lock_log(options.log, log, true);
  if (!options.dry_run) {
    settle_jobs(options, slurm, log, {});
    settle_earlier_runs(options, slurm, [&log]() -> Log& { return log; });
  }
  Planned planned(options, known, History::read(options.settings.kept_log), Remake::for_none);
  const Strings lists = options.list.each + Strings{options.list.table, options.graph};
  return clean(planned.examiner(), lists, options.dry_run);
}

}  // namespace

Tally run_graph(const Options& options, const MakeExecutor& here, SlurmClient& slurm) {
  if (!options.settings.watched_log.empty()) remove_dead_runs(options.log);
  if (options.clean) return clean_graph(options, slurm);
  if (options.touch) return touch_graph(options, slurm);
  if (options.place == Place::jobs) return run_as_jobs(options, slurm);
  AttendedRun run(options, here, slurm);
  return is_a_live_list(options) ? run.run_live_list() : run.run_graph();
}

Tally run_map(const Options& options, const MakeExecutor& here) {
  cli::Progress progress(isatty(STDOUT_FILENO) == 0);
  Settings settings = options.settings;
  settings.erase_progress = progress.enabled();
  widen_pipe(STDOUT_FILENO);
  try {
    refuse_absent_inputs(options.task, [](const File& input) { return mentions(input.path, {"{}", "{#}"}); });
    Log log = Log::open(options.log);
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
