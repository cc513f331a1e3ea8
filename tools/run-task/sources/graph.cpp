#include "sources/graph.h"

#include <algorithm>

#include "cli/program.h"
#include "planning/strays.h"

namespace tu::run {

// Tasks that never write the same bytes twice could need each other's temp files remade for ever. So once a task has
// had to run again this often, its temp files are kept until the run ends.
constexpr int kMostRemakes = 2;
// Joining takes time in proportion to the whole graph. So while other tasks are at work, the next subgraphs wait this
// many times as long as the last join took, and then join together.
constexpr int kPauseAfterAJoin = 9;

// Returns the name and origin of each task that must run whatever its files say, but is known only from the log because
// its subgraph has not joined. Such a task is not done until it has run, even if this run never sees it.
static StringMap forced_tasks_of_unknown_subgraphs(const KnownGraph& known, Examiner& examiner) {
  const Strings& redo = known.rules.patterns.redo;
  StringMap tasks;
  if (examiner.resumes() && redo.empty()) return tasks;
  const std::set<std::string, std::less<>> in_doubt = known.graph.origins_of_unknown_subgraphs();
  examiner.history().each_of_a_subgraph([&](std::string_view name, std::string_view origin) {
    if (!in_doubt.contains(origin) || known.graph.find(name) ||
        !known.choice.wanted[known.graph.find(origin).value_or(0)])
      return;
    const auto names_it = [&](const std::string& pattern) {
      const auto is_its_output = [&](const Fingerprint& output) {
        return matches_pattern(pattern_key("", pattern), file_key("", output.path));
      };
      return is_named_by(pattern, name) ||
             std::ranges::any_of(examiner.history().of(name).basis().outputs, is_its_output);
    };
    if (!examiner.resumes() || std::ranges::any_of(redo, names_it)) tasks.emplace_back(name, origin);
  });
  return tasks;
}

GraphSource::GraphSource(KnownGraph& known, GraphExaminer& examiner, const Plan& plan, Purpose purpose, Log& log)
    : known_(known), examiner_(examiner), purpose_(purpose), log_(log), tasks_(graph_.size()) {
  for (Node task = 0; task < graph_.size(); ++task) {
    tasks_[task].keeps_its_temps = plan.need(task) != Need::none;
    const Decision planned = plan.need(task) == Need::run ? Decision::run : Decision::if_changed;
    if (plan.includes(task)) open(task, graph_.awaits_a_subgraph(task) && !is_showing() ? Decision::none_yet : planned);
    tasks_[task].was_wanted = plan.is_wanted(task);
    may_grow_ = may_grow_ || (plan.includes(task) && graph_.makes_a_subgraph(task));
  }
  if (may_grow_) forced_unknown_ = forced_tasks_of_unknown_subgraphs(known_, examiner_.examiner());
  schedule(std::exchange(known_.estimates, {}));
  if (deletes_temps()) temps_->delete_left_over();
}

// A task is forced only the first time that it is opened.
void GraphSource::open(Node task, Decision decision) {
  Progress& progress = tasks_[task];
  progress.stage = Stage::waiting;
  progress.decision = decision;
  if (std::exchange(progress.was_wanted, true)) return;
  progress.is_forced = !examiner_.examiner().resumes() || known_.choice.redo[task];
  if (progress.is_forced && examiner_.examiner().may_have_succeeded(graph_.name(task))) newly_forced_.push_back(task);
}

void GraphSource::schedule(std::vector<Estimate> estimates) {
  for (Node task = 0; task < graph_.size(); ++task) estimates[task].done = !tasks_[task].is_open();
  schedule_ = std::make_unique<Schedule>(graph_.successors(), std::move(estimates));
  for (Node task = 0; task < graph_.size(); ++task) {
    const Stage stage = tasks_[task].stage;
    if (stage == Stage::started || stage == Stage::queued) started(task);
    if (stage == Stage::queued) release(task);
  }
  temps_ = std::make_unique<TempFiles>(examiner_, known_.choice, [this](Node task) { return is_pending(task); });
  for (const auto& [maker, times] : remakes_) {
    if (times >= kMostRemakes) temps_->hold(maker);
  }
}

// Carries the count of finished tasks over. Call it before tasks are opened for a new schedule.
void GraphSource::count_what_is_done() {
  counted_before_ = size().value_or(0) - std::ranges::count_if(tasks_, &Progress::is_open);
  unaffected_ = 0;
  first_open_ = 0;
}

bool GraphSource::is_pending(Node task) const {
  const Progress& progress = tasks_[task];
  return progress.was_wanted ? progress.is_open() || progress.has_failed() : progress.keeps_its_temps;
}

std::vector<ReadyTask> GraphSource::take_ready() {
  std::vector<ReadyTask> to_run;
  for (;;) {
    const std::vector<ReadyTask> ready = schedule_->dependencies.take_ready();
    for (const ReadyTask& task : ready) {
      if (tasks_[task.id].stage != Stage::waiting || !must_run(task.id)) continue;
      tasks_[task.id].stage = Stage::handed_over;
      ++under_way_;
      to_run.push_back(task);
    }
    if (!ready.empty()) continue;
    if (!unjoined_.empty() && (under_way_ == 0 || Clock::now() >= next_join_)) {
      join_subgraphs();
    } else if (!put_off_.empty() && under_way_ == 0) {
      remake_temps();
    } else {
      return to_run;
    }
  }
}

int GraphSource::milliseconds_to_wait() const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(next_join_ - Clock::now());
  return unjoined_.empty() || is_stopped_ ? -1 : static_cast<int>(std::max<int64_t>(left.count(), 0));
}

bool GraphSource::must_run(Node task) {
  Progress& progress = tasks_[task];
  const bool is_planned = progress.decision != Decision::none_yet;
  // A job judges itself, and a dry run shows all that may run.
  const bool is_left_to_others = is_planned && (purpose_ == Purpose::submitting || is_showing());
  if (progress.decision == Decision::run || is_left_to_others) return true;
  if (!is_planned && refuse_if_after_a_failure(task)) return false;

  const Verdict verdict = progress.is_forced ? Verdict{Verdict::Kind::stale} : examiner_.examine(task, false, finder_);
  const auto is_queued = [this](Node before) { return tasks_[before].is_open(); };
  const bool awaits_jobs =
      purpose_ == Purpose::submitting && std::ranges::any_of(graph_.prerequisites_of(task), is_queued);
  if (verdict.is_fresh() && !awaits_jobs) {
    pass_over(task);
    return false;
  }
  // A file that is gone even though it was to be kept has been consumed, and making it once more would not help.
  const auto can_be_remade = [this](Node temp) {
    const Node maker = graph_.files().maker(temp);
    return !tasks_[maker].is_open() && !tasks_[maker].has_failed() &&
           (!remakes_.contains(maker) || remakes_.at(maker) < kMostRemakes);
  };
  if (purpose_ != Purpose::touching && std::ranges::any_of(examiner_.deleted_temps(task), can_be_remade)) {
    put_off_.push_back(task);
    return false;
  }
  if (!is_planned && purpose_ != Purpose::touching && refuse_if_an_input_is_absent(task)) return false;
  if (refuse_if_it_may_read_a_stray(task)) return false;
  if (awaits_jobs && (verdict.is_fresh() || verdict.may_be_undone)) progress.decision = Decision::if_changed;
  return true;
}

// The prerequisite may have failed before the task joined the graph.
bool GraphSource::refuse_if_after_a_failure(Node task) {
  for (const Node before : graph_.prerequisites_of(task)) {
    if (tasks_[before].stage != Stage::failed) continue;
    refuse({task, dependant_record(first_attempt(task), settings_, graph_.name(before)), Skip::dependants});
    return true;
  }
  return false;
}

bool GraphSource::refuse_if_an_input_is_absent(Node task) try {
  graph_.refuse_absent_inputs(task);
  return false;
} catch (const Error& error) {
  // The message starts with the task's name, which the engine says.
  fail(task, "missing_input", std::string(error.what()).substr(printable(graph_.name(task)).size() + 2), false);
  return true;
}

bool GraphSource::refuse_if_it_may_read_a_stray(Node task) {
  const std::optional<std::string> path = find_possible_stray(examiner_, task);
  if (!path) return false;
  fail(task, "missing_input",
       sformat("it follows a subgraph with no tasks, so {} may be left from an earlier run; remove such files, or "
               "use --log if they are raw data",
               quote(*path)),
       false);
  return true;
}

void GraphSource::fail(Node task, std::string type, std::string problem, bool was_counted_ok) {
  const Attempt attempt = first_attempt(task);
  refuse({task, refused_record(attempt, settings_, std::move(type), std::move(problem)),
          skipped_after(Status::failed, attempt.task.on_failure), was_counted_ok});
}

void GraphSource::refuse(Refused refused) {
  tasks_[refused.task].stage = Stage::started;
  schedule_->dependencies.start(refused.task);
  ++under_way_;
  refused_.push_back(std::move(refused));
}

// Opens the makers of the deleted files again, and all that follows from them, which is judged anew in its turn.
// Nothing is running meanwhile, so no task can have an input cleared from under it.
void GraphSource::remake_temps() {
  const Node first = put_off_.front();
  const std::vector<Node> needed = examiner_.deleted_temps(first);
  std::set<Node> makers;
  for (std::vector<Node> lacking = std::exchange(put_off_, {}); !lacking.empty();) {
    const Node task = lacking.back();
    lacking.pop_back();
    for (const Node temp : examiner_.deleted_temps(task)) {
      const Node maker = graph_.files().maker(temp);
      if (!tasks_[maker].has_failed() && makers.insert(maker).second) lacking.push_back(maker);
    }
  }
  if (!needed.empty()) {
    cli::say(sformat("running {} again, since {} needs the deleted temp file {}{}", counted(makers.size(), "task"),
                     quote(graph_.name(first)), quote(graph_.files().key(needed[0])),
                     makers.size() > 1 ? ", among others" : ""));
  }
  count_what_is_done();
  for (std::vector<Node> reached(makers.begin(), makers.end()); !reached.empty();) {
    const Node task = reached.back();
    reached.pop_back();
    if (!tasks_[task].was_wanted || tasks_[task].is_open() || tasks_[task].has_failed()) continue;
    open(task, Decision::none_yet);
    reached.insert(reached.end(), graph_.successors()[task].begin(), graph_.successors()[task].end());
  }
  for (const Node maker : makers) {
    tasks_[maker].decision = Decision::run;
    ++remakes_[maker];
    if (settings_.verbose) cli::say(printable(graph_.name(maker)) + ": its deleted output is needed");
  }
  schedule(estimates());
}

void GraphSource::pass_over(Node task) {
  if (settings_.verbose) cli::say(printable(graph_.name(task)) + ": its prerequisites have changed nothing for it");
  examiner_.renew_if_due(task);
  examiner_.examiner().flush(log_);
  ++unaffected_;
  schedule_->forecast.leave_out(task);
  succeed(task, Stage::not_needed);
}

// A maker holds its dependants back, and keeps its temp files, until its subgraph has joined.
void GraphSource::succeed(Node task, Stage stage) {
  if (graph_.makes_a_subgraph(task) && !is_showing()) {
    tasks_[task].stage = Stage::made_its_subgraph;
    schedule_->dependencies.start(task);
    unjoined_[task] = stage;
    return;
  }
  tasks_[task].stage = stage;
  if (deletes_temps()) temps_->note_success(task);
  schedule_->dependencies.release(task);
}

void GraphSource::join_subgraphs() {
  const Clock::time_point start = Clock::now();
  std::vector<Node> makers;
  for (const auto& [maker, stage] : unjoined_) {
    makers.push_back(maker);
    tasks_[maker].stage = stage;
  }
  unjoined_.clear();
  count_what_is_done();
  const KnownGraph::Joined joined = known_.join_subgraphs(makers);
  examiner_.note_growth();
  open_what_has_joined(joined.makers);
  for (const auto& [maker, problem] : joined.problems) {
    const bool has_run = tasks_[maker].stage == Stage::succeeded;
    counted_before_ -= has_run ? 1 : 0;
    fail(maker, "subgraph", problem, has_run);
  }
  put_off_.clear();  // they are ready again in the new schedule
  std::vector<Estimate> all = estimates();
  for (const Estimate& estimate : std::exchange(known_.estimates, {})) all.push_back(estimate);
  schedule(std::move(all));
  if (deletes_temps()) temps_->delete_left_over();
  next_join_ = Clock::now() + kPauseAfterAJoin * (Clock::now() - start);
}

// With the new tasks, --only may want tasks that it did not, and --skip fewer.
void GraphSource::open_what_has_joined(const std::vector<Node>& makers) {
  const Node first_new = tasks_.size();
  tasks_.resize(graph_.size());
  std::set<Node> grown;  // a nested subgraph is part of the outer ones too
  for (const Node maker : makers) {
    for (Node above = maker; above != kNoNode; above = graph_.nesting().maker_of(above)) grown.insert(above);
  }
  std::vector<bool> has_new_inputs = graph_.after_subgraphs_of({grown.begin(), grown.end()});
  for (Node task = 0; task < graph_.size(); ++task) {
    Progress& progress = tasks_[task];
    const bool is_affected = task >= first_new || has_new_inputs[task] || graph_.is_dropped(task);
    const bool is_wanted = known_.choice.wanted[task];
    if (is_affected && progress.stage == Stage::waiting) {
      progress.decision = Decision::none_yet;
      if (!is_wanted) progress = {};
    }
    if (is_wanted && !progress.was_wanted) open(task, Decision::none_yet);
    has_new_inputs[task] = is_affected && is_wanted && !graph_.awaits_a_subgraph(task);
  }
  if (purpose_ == Purpose::touching) return;
  for (const Stray& stray : find_strays(examiner_, has_new_inputs)) stray.set_aside();
  mention_what_patterns_leave_out(examiner_, has_new_inputs, false);
}

Attempt GraphSource::first_attempt(TaskId number) const {
  Attempt attempt = examiner_.first_attempt(number, tasks_[number].is_forced);
  if (purpose_ == Purpose::touching) examiner_.prepare_to_touch(number, attempt);
  if (purpose_ != Purpose::submitting && purpose_ != Purpose::showing_jobs) return attempt;
  // A job could not know of the readers that join later, so then the driver deletes the temp files.
  if (!may_grow_) temps_->describe_use(number, attempt.files);
  if (tasks_[number].decision == Decision::if_changed) examiner_.prepare_to_judge_itself(number, attempt);
  return attempt;
}

void GraphSource::note_forced(StartNotes& notes) {
  if (!std::exchange(has_noted_the_unknown_, true) && may_grow_) {
    for (const auto& [name, origin] : forced_unknown_) notes.note_forced(name);
    for (Node task = 0; task < graph_.size(); ++task) {
      if (tasks_[task].is_open() && graph_.follows_a_subgraph(task)) notes.note_waiting(graph_.name(task), settings_);
    }
  }
  for (const Node task : std::exchange(newly_forced_, {})) notes.note_forced(graph_.name(task));
}

void GraphSource::started(TaskId task) {
  if (tasks_[task].stage == Stage::waiting) ++under_way_;  // --cancel has ended it before its turn
  tasks_[task].stage = Stage::started;
  schedule_->dependencies.start(task);
  schedule_->forecast.started(task, Clock::now());
}

void GraphSource::release(TaskId task) {
  if (graph_.makes_a_subgraph(task) && !is_showing()) return;
  if (tasks_[task].is_open()) tasks_[task].stage = Stage::queued;
  schedule_->dependencies.release(task);
}

std::vector<TaskId> GraphSource::finish(TaskId task, const Outcome& outcome, Skip skip) {
  if (tasks_[task].is_open()) --under_way_;
  tasks_[task].is_forced = false;
  schedule_->forecast.ended(task, Clock::now());
  if (purpose_ != Purpose::showing) examiner_.note_outcome(task, outcome);
  if (purpose_ != Purpose::touching) undeclared_.note(task, outcome);
  // If --touch could not accept this task, it has no subgraph to be read.
  const bool is_left_out = purpose_ == Purpose::touching && outcome.up_to_date;
  if (outcome.status == Status::ok && !is_left_out) {
    succeed(task, outcome.up_to_date ? Stage::not_needed : Stage::succeeded);
    return {};
  }
  tasks_[task].stage = is_left_out ? Stage::not_needed : skip == Skip::nothing ? Stage::failed_ignored : Stage::failed;
  if (skip != Skip::nothing) return given_up(schedule_->dependencies.give_up_dependants(task));
  schedule_->dependencies.release(task);
  return {};
}

std::vector<TaskId> GraphSource::stop() {
  put_off_.clear();
  is_stopped_ = true;
  return given_up(schedule_->dependencies.give_up_unstarted());
}

// Records as skipped the forced tasks of the subgraphs that the run has not reached, so that the next --resume runs
// them.
void GraphSource::record_unreached_forced_tasks(Tally& tally) {
  const std::set<std::string, std::less<>> in_doubt = graph_.origins_of_unknown_subgraphs();
  std::string lines;
  for (const auto& [name, origin] : forced_unknown_) {
    if (!in_doubt.contains(origin) || graph_.find(name)) continue;
    Record record = stopped_record({.task = {.name = name}, .files = {.origin = origin}, .is_forced = true}, settings_);
    record.spec.clear();
    append_record(lines, record);
  }
  if (!lines.empty()) tally.note_system_error(log_.append_lines(lines));
}

void GraphSource::close(Tally& tally) {
  if (!known_.choice.unmatched.empty() && graph_.makers_of_unknown_subgraphs().empty())
    tally.note_bad_input(known_.choice.unmatched);
  if (!is_showing()) record_unreached_forced_tasks(tally);
  undeclared_.report_missing_edges(tally);
  if (remakes_.empty()) return;
  TempFiles(examiner_, known_.choice, [this](Node task) { return is_pending(task); }).delete_left_over();
}

std::vector<TaskId> GraphSource::given_up(const Nodes& tasks) {
  for (const Node task : tasks) {
    if (tasks_[task].stage == Stage::handed_over) --under_way_;
    schedule_->forecast.leave_out(task);
    tasks_[task].stage = Stage::failed;
  }
  return {tasks.begin(), tasks.end()};
}

std::vector<TaskId> GraphSource::take_ended_in_order() {
  if (!graph_.nesting().empty() && in_order_.size() != graph_.size()) {
    const Nodes places = graph_.nesting().places();
    in_order_.resize(places.size());
    for (Node task = 0; task < places.size(); ++task) in_order_[places[task]] = task;
  }
  std::vector<TaskId> ended;
  for (; first_open_ < graph_.size(); ++first_open_) {
    const Node task = first_open_ < in_order_.size() ? in_order_[first_open_] : first_open_;
    if (tasks_[task].is_open()) break;
    ended.push_back(task);
  }
  return ended;
}

}  // namespace tu::run
