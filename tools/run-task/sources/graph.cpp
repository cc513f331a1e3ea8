#include "sources/graph.h"

#include <algorithm>
#include <set>

#include "cli/program.h"

namespace tu::run {

// Makers that never write the same twice could call for each other's temp files for ever. So the files of one that
// has had to run again this often are kept until the run ends.
constexpr int kMostRemakes = 2;

GraphSource::GraphSource(GraphExaminer& examiner, const Plan& plan, std::vector<Estimate> estimates, Purpose purpose,
                         Log& log)
    : examiner_(examiner), plan_(plan), purpose_(purpose), log_(log) {
  for (Node task = 0; task < graph_.size(); ++task) {
    fates_.push_back(plan.includes(task) ? Fate::open : Fate::not_needed);
    is_undecided_.push_back(plan.need(task) == Need::if_changed);
  }
  schedule(std::move(estimates));
  if (deletes_temps()) temps_->delete_left_over();
}

void GraphSource::schedule(std::vector<Estimate> estimates) {
  for (Node task = 0; task < graph_.size(); ++task) estimates[task].done = fates_[task] != Fate::open;
  schedule_ = std::make_unique<Schedule>(graph_.successors(), std::move(estimates));
  temps_ = std::make_unique<TempFiles>(examiner_, plan_, [this](Node task) { return is_pending(task); });
  for (const auto& [maker, times] : remakes_) {
    if (times >= kMostRemakes) temps_->hold(maker);
  }
}

bool GraphSource::is_pending(Node task) const {
  if (!plan_.is_wanted(task)) return plan_.need(task) != Need::none;
  return fates_[task] == Fate::open || fates_[task] == Fate::did_not_succeed;
}

std::vector<ReadyTask> GraphSource::take_ready() {
  std::vector<ReadyTask> to_run;
  for (;;) {
    std::vector<ReadyTask> ready = schedule_->dependencies.take_ready();
    if (ready.empty() && (under_way_ > 0 || put_off_.empty())) return to_run;
    if (ready.empty()) go_back_for_temps();
    for (const ReadyTask& task : ready) {
      if (!must_run(task.id)) continue;
      to_run.push_back(task);
      ++under_way_;
    }
  }
}

// A job judges itself, and a dry run shows all that may run.
bool GraphSource::must_run(Node task) {
  if (!is_undecided_[task] || (purpose_ != Purpose::running && purpose_ != Purpose::touching)) return true;
  const Verdict verdict = examiner_.examine(task, false, finder_);
  if (verdict.is_fresh()) {
    pass_over(task);
    return false;
  }
  if (verdict.kind != Verdict::Kind::needs || purpose_ == Purpose::touching) return true;
  // A file that is gone even though it was to be kept has been consumed, and making it once more would not help.
  const auto can_be_remade = [this](Node temp) {
    const Node maker = graph_.files().maker(temp);
    return fates_[maker] != Fate::did_not_succeed && (!remakes_.contains(maker) || remakes_.at(maker) < kMostRemakes);
  };
  if (std::ranges::none_of(examiner_.deleted_temps(task), can_be_remade)) return true;
  put_off_.push_back(task);
  return false;
}

// Opens the makers of the deleted files again, and all that follows from them, which is judged anew in its turn.
// Nothing is running meanwhile, so no task can have an input cleared from under it.
void GraphSource::go_back_for_temps() {
  std::set<Node> makers;
  for (std::vector<Node> lacking = std::exchange(put_off_, {}); !lacking.empty();) {
    const Node task = lacking.back();
    lacking.pop_back();
    for (const Node temp : examiner_.deleted_temps(task)) {
      const Node maker = graph_.files().maker(temp);
      if (fates_[maker] != Fate::did_not_succeed && makers.insert(maker).second) lacking.push_back(maker);
    }
  }
  counted_before_ = size().value_or(0) - std::ranges::count(fates_, Fate::open);
  unaffected_ = 0;
  first_open_ = 0;
  for (std::vector<Node> reached(makers.begin(), makers.end()); !reached.empty();) {
    const Node task = reached.back();
    reached.pop_back();
    if (!plan_.is_wanted(task) || fates_[task] == Fate::open || fates_[task] == Fate::did_not_succeed) continue;
    fates_[task] = Fate::open;
    is_undecided_[task] = true;
    reached.insert(reached.end(), graph_.successors()[task].begin(), graph_.successors()[task].end());
  }
  for (const Node maker : makers) {
    is_undecided_[maker] = false;
    ++remakes_[maker];
    if (settings_.verbose) cli::say(printable(graph_.name(maker)) + ": its deleted output is needed");
  }
  schedule(estimates());
}

void GraphSource::pass_over(Node task) {
  if (settings_.verbose) cli::say(printable(graph_.name(task)) + ": its prerequisites have changed nothing for it");
  examiner_.renew_if_due(task);
  examiner_.examiner().flush(log_);
  fates_[task] = Fate::not_needed;
  ++unaffected_;
  schedule_->forecast.leave_out(task);
  if (deletes_temps()) temps_->note_success(task);
  release(task);
}

Attempt GraphSource::first_attempt(TaskId number) const {
  const bool is_its_first_turn = !is_undecided_[number] && !remakes_.contains(number);
  Attempt attempt = examiner_.first_attempt(number, is_its_first_turn && plan_.is_named_by_redo(number));
  if (purpose_ == Purpose::touching) examiner_.prepare_to_touch(number, attempt);
  if (purpose_ != Purpose::submitting && purpose_ != Purpose::showing_jobs) return attempt;
  temps_->describe_use(number, attempt.files);
  if (is_undecided_[number]) examiner_.prepare_to_judge_itself(number, attempt);
  return attempt;
}

void GraphSource::note_owed(StartNotes& notes) const {
  const Examiner& examiner = examiner_.examiner();
  for (Node task = 0; task < graph_.size(); ++task) {
    const bool is_forced = plan_.includes(task) && (!examiner.resumes() || plan_.is_named_by_redo(task));
    if (is_forced && examiner.may_have_succeeded(graph_.name(task))) notes.note_owed(graph_.name(task));
  }
}

void GraphSource::started(TaskId task) {
  schedule_->dependencies.start(task);
  schedule_->forecast.started(task, Clock::now());
}

std::vector<TaskId> GraphSource::finish(TaskId task, const Outcome& outcome, Skip skip) {
  --under_way_;
  schedule_->forecast.ended(task, Clock::now());
  const bool ok = outcome.status == Status::ok;
  fates_[task] = outcome.up_to_date ? Fate::not_needed : ok ? Fate::succeeded : Fate::did_not_succeed;
  if (purpose_ != Purpose::showing) examiner_.note_outcome(task, outcome);
  if (ok && deletes_temps()) temps_->note_success(task);
  if (skip != Skip::nothing) return given_up(schedule_->dependencies.give_up_dependants(task));
  release(task);
  return {};
}

std::vector<TaskId> GraphSource::stop() {
  put_off_.clear();
  return given_up(schedule_->dependencies.give_up_unstarted());
}

void GraphSource::close(Tally& /*tally*/) {
  if (remakes_.empty()) return;
  TempFiles(examiner_, plan_, [this](Node task) { return is_pending(task); }).delete_left_over();
}

std::vector<TaskId> GraphSource::given_up(const Nodes& tasks) {
  for (const Node task : tasks) {
    schedule_->forecast.leave_out(task);
    fates_[task] = Fate::did_not_succeed;
  }
  return {tasks.begin(), tasks.end()};
}

TaskId GraphSource::first_unfinished() {
  while (first_open_ < graph_.size() && fates_[first_open_] != Fate::open) ++first_open_;
  return first_open_;
}

}  // namespace tu::run
