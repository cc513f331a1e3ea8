#include "cli/planned.h"

#include "engine/engine.h"
#include "executors/executors.h"
#include "fingerprint/file_clock.h"
#include "planning/strays.h"

namespace tu::run {

// Sets the strays aside. If they must stay for now, it notes in `presumed` that their readers will run once they are
// gone.
static void handle_strays(const std::vector<Stray>& strays, bool is_a_dry_run, bool has_live_jobs,
                          std::map<Node, Why>& presumed) {
  for (const Stray& stray : strays) {
    if (is_a_dry_run) cli::say(stray.problem() + ", so it would be set aside");
    if (!is_a_dry_run && !has_live_jobs) {
      stray.set_aside();
      continue;
    }
    for (const Node reader : stray.readers) presumed[reader] = {Reason::input_removed, stray.key};
  }
}

bool needs_history(const Options& options, bool tasks_have_files) {
  return !options.settings.kept_log.empty() && (options.resume || tasks_have_files);
}

void settle_earlier_runs(const Options& options, SlurmClient& slurm, const std::function<Log&()>& log) {
  const std::string& path = options.settings.kept_log;
  if (path.empty()) return;
  // A run that has the log to itself knows that no step beside it is a live run's.
  const bool is_alone = options.resume && options.mode == Mode::graph;
  const Strings directories = existing_state_directories(options.log);
  const std::set<std::string> killed =
      is_alone || directories.empty() ? std::set<std::string>() : attempts_of_killed_runs(path);
  end_abandoned_steps(slurm, directories, log, [&](const std::string& id) { return is_alone || killed.contains(id); });
  recover_killed_runs(path, log);
}

void note_killed_runs(const Options& options, History& history) {
  for (Record& record : records_of_killed_runs(options.settings.kept_log)) history.note(record);
}

Planned::Planned(const Options& options, KnownGraph& known, std::optional<History> history, Remake remake,
                 bool has_live_jobs)
    : options_(options),
      known_(known),
      examiner_(options.settings, options.resume, std::move(history),
                [&](std::string_view name) { return options.mode == Mode::graph && graph_.find(name); }) {
  if (options.resume) join_fresh_subgraphs(remake);
  known.choice.refuse_unmatched(graph_);
  if (options.clean) return;
  if (!options.touch) strays_ = find_strays(graph_examiner_, wanted_and_known());
  handle_strays(strays_, options.dry_run, has_live_jobs, presumed_);
  plan_.emplace(graph_examiner_, known.choice, remake, presumed_).refuse_absent_inputs();
}

// Each subgraph that joins may show that further makers are up to date. A maker whose subgraph no longer fits the
// graph runs again, and fails if it writes the same.
void Planned::join_fresh_subgraphs(Remake remake) {
  for (std::vector<Node> makers; !(makers = graph_.makers_of_unknown_subgraphs()).empty();) {
    const Plan plan(graph_examiner_, known_.choice, remake, presumed_);
    std::erase_if(makers, [&](Node maker) {
      return !plan.is_wanted(maker) || plan.includes(maker) || graph_.awaits_a_subgraph(maker);
    });
    if (makers.empty()) return;
    for (const auto& [maker, problem] : known_.join_subgraphs(makers).problems)
      presumed_[maker] = {Reason::subgraph_refused, graph_.as_written(maker).subgraph};
    graph_examiner_.note_growth();
  }
}

std::vector<bool> Planned::wanted_and_known() const {
  std::vector<bool> tasks = known_.choice.wanted;
  for (Node task = 0; task < graph_.size(); ++task) tasks[task] = tasks[task] && !graph_.awaits_a_subgraph(task);
  return tasks;
}

std::optional<Node> Planned::maker_to_run() const {
  for (const auto& [maker, tasks] : graph_.subgraphs()) {
    if (plan_->includes(maker)) return maker;
  }
  return std::nullopt;
}

void Planned::set_strays_aside() const {
  for (const Stray& stray : strays_) stray.set_aside();
}

void Planned::announce() const {
  const bool tells_what_runs = options_.resume && (!options_.touch || options_.dry_run);
  Summary summary;
  for (Node task = 0; task < graph_.size() && tells_what_runs && options_.mode == Mode::graph; ++task) {
    if (plan_->is_wanted(task)) summary.add(plan_->includes(task) ? plan_->why(task) : Why());
  }
  if (const std::string line = summary.text(); !line.empty()) cli::say(line);
  if (!known_.choice.unmatched.empty()) cli::say(known_.choice.unmatched + " (unless a subgraph brings it)");
  mention_what_patterns_leave_out(graph_examiner_, wanted_and_known(), options_.dry_run);
  for (const Node maker : options_.dry_run ? graph_.makers_of_unknown_subgraphs() : std::vector<Node>()) {
    if (!plan_->includes(maker)) continue;
    cli::say(sformat("{}: the tasks of its subgraph {} are unknown until it has run", printable(graph_.name(maker)),
                     quote(graph_.as_written(maker).subgraph)));
  }
  if (!tells_what_runs || (!options_.dry_run && !options_.settings.verbose)) return;
  const cli::StderrTurn in_one_write;
  for (const Node task : topological_order(graph_.successors())) {
    if (plan_->includes(task)) cli::say(sformat("{}: {}", printable(graph_.name(task)), plan_->why(task).text()));
  }
}

// Prerequisites come first, so that no task seems to have been judged before them.
void Planned::renew_records(const std::function<Log&()>& log) {
  if (!examiner_.has_completed_any() && !graph_.files().has_temps()) return;
  for (const Node task : topological_order(graph_.successors())) {
    if (plan_->is_wanted(task) && !plan_->includes(task)) graph_examiner_.renew_if_due(task);
  }
  if (!examiner_.has_renewals()) return;
  examiner_.flush(log());
  await_the_file_clock();
}

Tally show_plan(const Options& options, KnownGraph& known, std::optional<History> history, const Amounts& capacity) {
  if (history) note_killed_runs(options, *history);
  Planned planned(options, known, std::move(history), options.touch ? Remake::for_none : Remake::for_those_that_may);
  planned.announce();
  Log nowhere = Log::open("/dev/null");
  GraphSource source = planned.source(Purpose::showing, nowhere);
  return run_to_the_end({source, *dry_run_executor(source.estimates()), capacity, options.settings, nowhere});
}

Tally touch(const Options& options, KnownGraph& known, History history, Log& log) {
  Planned planned(options, known, std::move(history), Remake::for_none);
  planned.renew_records([&log]() -> Log& { return log; });
  GraphSource source = planned.source(Purpose::touching, log);
  Tally tally = run_to_the_end({source, *touch_executor(options.settings, log), {}, options.settings, log});
  await_the_file_clock();
  return tally;
}

}  // namespace tu::run
