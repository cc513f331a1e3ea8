#include "sources/graph.h"

#include "files/attempt_files.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

static std::vector<Estimate> with_done_marked(std::vector<Estimate> estimates, const Plan& plan) {
  for (Node task = 0; task < estimates.size(); ++task) estimates[task].done = !plan.includes(task);
  return estimates;
}

GraphSource::GraphSource(const TaskGraph& graph, const Plan& plan, std::vector<Estimate> estimates,
                         const Settings& settings, Purpose purpose)
    : graph_(graph),
      plan_(plan),
      settings_(settings),
      purpose_(purpose),
      dependencies_(graph.successors(), with_done_marked(std::move(estimates), plan)) {
  for (Node task = 0; task < graph.size(); ++task)
    fates_.push_back(plan.includes(task) ? Fate::open : Fate::not_needed);
  if (deletes_temps()) temps_.delete_left_over();
}

std::vector<ReadyTask> GraphSource::take_ready() {
  if (purpose_ != Purpose::running && purpose_ != Purpose::touching) return dependencies_.take_ready();
  std::vector<ReadyTask> to_run;
  for (std::vector<ReadyTask> ready; !(ready = dependencies_.take_ready()).empty();) {
    for (const ReadyTask& task : ready) {
      const bool was_undecided = plan_.need(task.id) == Need::if_changed;
      if (was_undecided && !is_affected(task.id)) {
        pass_over(task.id);
      } else if (was_undecided && purpose_ == Purpose::running && lacks_deleted_input(task.id)) {
        fates_[task.id] = Fate::put_off;
      } else {
        to_run.push_back(task);
      }
    }
  }
  return to_run;
}

bool GraphSource::is_affected(Node number) {
  const Task task = graph_.task(number);
  const Baseline baseline = plan_.baseline(number, task);
  for (const std::string& name : baseline.follows) {
    if (fates_[graph_.find(name).value_or(0)] != Fate::not_needed) return true;
  }
  const auto matters = [&](const Change& change) { return !plan_.is_harmless(number, change); };
  return has_changed(task, graph_.promised_to(number, task), baseline, fingerprinter_, matters);
}

bool GraphSource::lacks_deleted_input(Node task) const {
  const FileLinks& files = graph_.files();
  return std::ranges::any_of(files.read_by(task), [&](Node output) {
    const Node maker = files.maker(output);
    return plan_.is_wanted(maker) && fates_[maker] == Fate::not_needed && !path_exists(std::string(files.key(output)));
  });
}

void GraphSource::pass_over(Node task) {
  if (settings_.verbose) cli::say(printable(graph_.name(task)) + ": its prerequisites have changed nothing for it");
  fates_[task] = Fate::not_needed;
  ++unaffected_;
  forecast_.leave_out(task);
  if (deletes_temps()) temps_.note_success(task);
  release(task);
}

Attempt GraphSource::first_attempt(TaskId number) const {
  Attempt attempt{graph_.task(number)};
  const Task& task = attempt.task;
  FileBrief& brief = attempt.files;
  brief.promised = graph_.promised_to(number, task);
  const Past& past = plan_.history().of(number);
  if (past.has_files()) {
    Baseline then = past.baseline();
    brief.known = large_files(task, {.inputs = std::move(then.inputs)});
    // So that the task may leave these alone without a warning.
    for (const Fingerprint& print : then.outputs) brief.known.emplace_back(print).path = file_key(task.cwd, print.path);
  }
  // What this run has hashed comes later, and so replaces what the log knows.
  const auto add_known = [&](const std::string& key) {
    if (const Fingerprint* print = fingerprinter_.known(key)) brief.known.push_back(*print);
  };
  for (const std::string& path : task.inputs) add_known(file_key(task.cwd, path));
  for (const std::string& key : brief.promised) add_known(key);
  if (purpose_ != Purpose::submitting && purpose_ != Purpose::showing_jobs) return attempt;

  brief.temps = temps_.used_by(number);
  if (plan_.need(number) == Need::if_changed) brief.unless_unchanged = plan_.baseline(number, task);
  return plan_.history().unmade_retry(number, attempt, settings_.retry_grow).value_or(attempt);
}

void GraphSource::started(TaskId task) {
  dependencies_.start(task);
  forecast_.started(task, Clock::now());
}

std::vector<TaskId> GraphSource::finish(TaskId task, const Outcome& outcome, Skip skip) {
  forecast_.ended(task, Clock::now());
  const bool ok = outcome.status == Status::ok;
  fates_[task] = outcome.up_to_date ? Fate::not_needed : ok ? Fate::succeeded : Fate::did_not_succeed;
  for (const Fingerprint& print : outcome.hashed) fingerprinter_.learn(print);
  if (ok && deletes_temps()) temps_.note_success(task);
  if (skip != Skip::nothing) return given_up(dependencies_.give_up_dependants(task));
  release(task);
  return {};
}

std::vector<TaskId> GraphSource::stop() {
  stopped_ = true;
  return given_up(dependencies_.give_up_unstarted());
}

std::vector<TaskId> GraphSource::given_up(const Nodes& tasks) {
  for (const Node task : tasks) {
    forecast_.leave_out(task);
    fates_[task] = Fate::did_not_succeed;
  }
  return {tasks.begin(), tasks.end()};
}

TaskId GraphSource::first_unfinished() {
  while (first_open_ < graph_.size() && fates_[first_open_] != Fate::open) ++first_open_;
  return first_open_;
}

std::optional<Choice> GraphSource::unfinished_business(Choice first) const {
  if (stopped_ || std::ranges::count(fates_, Fate::put_off) == 0) return std::nullopt;
  for (Node task = 0; task < graph_.size(); ++task) {
    if (fates_[task] == Fate::did_not_succeed) first.wanted[task] = false;
    if (fates_[task] == Fate::succeeded) first.redo[task] = false;
  }
  return first;
}

}  // namespace tu::run
