#include "resume/examiner.h"

#include <algorithm>

#include "cli/program.h"
#include "model/policy.h"
#include "resume/attempt_files.h"
#include "resume/log_reader.h"
#include "sys/paths.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {

// A pattern cannot be matched inside a temp directory that has been deleted, so what the task read there stands in.
static Strings with_deleted_files(const Task& task, const Basis& basis, const Surroundings& around) {
  std::map<std::string_view, Strings> read_inside;
  for (const DeletedTemp& temp : around.deleted_temps) {
    for (const std::string& key : temp.made.listing.empty() ? std::span<const std::string>() : temp.keys)
      read_inside[key];
  }
  if (read_inside.empty()) return around.promised;
  for (const Fingerprint& print : basis.inputs) {
    const std::string key = file_key(task.cwd, print.path);
    const std::string_view above = nearest_among(read_inside, parent_key(key));
    if (!above.empty()) read_inside[above].push_back(key);
  }
  Strings promised;
  for (const std::string& key : around.promised) {
    promised.push_back(key);
    if (read_inside.contains(key)) promised = std::move(promised) + read_inside[key];
  }
  return promised;
}

static History of_our_tasks(std::optional<History> history, const Settings& settings, const History::IsOurs& is_ours) {
  if (!history) return {};
  history->forget_what_ran_inside(settings.kept_log, is_ours);
  if (!history->warning().empty()) cli::warn(history->warning());
  return std::move(*history);
}

Examiner::Examiner(const Settings& settings, bool resumes, std::optional<History> history,
                   const History::IsOurs& is_ours)
    : settings_(settings),
      resumes_(resumes),
      knows_the_log_(history.has_value()),
      log_was_empty_(!history && state_of_log(settings.kept_log).empty()),
      history_(of_our_tasks(std::move(history), settings, is_ours)),
      former_names_(history_, is_ours) {}

void Examiner::take_former_name(const Task& task) {
  if (history_.of(task.name).has_run()) return;
  const auto name = former_names_.take(task);
  if (!name) return;
  history_.rename(*name, task.name);
  renamed_[task.name] = *name;
}

Verdict Examiner::examine(const Task& task, Surroundings around, bool is_forced, FactFinder& finder) {
  const Past& past = history_.of(task.name);
  if (!past.last.ok()) {
    Facts facts{.last_attempt = past.has_run() ? Facts::LastAttempt::unsuccessful : Facts::LastAttempt::none};
    if (past.is_in_slurm) facts.last_attempt = Facts::LastAttempt::in_slurm;
    for (const DeletedTemp& temp : around.deleted_temps) facts.deleted_temps.push_back(temp.keys.front());
    return judge(facts);
  }
  Basis basis = past.basis();
  if (!around.deleted_temps.empty()) around.promised = with_deleted_files(task, basis, around);
  if (is_incomplete(basis)) {
    complete_basis(basis, task, past, around.promised, settings_, finder, files_);
    history_.complete(task.name, basis);
    has_completed_any_ = true;
  }
  return judge(finder.gather(task, basis, around, is_forced));
}

bool Examiner::may_have_succeeded(std::string_view name) const {
  return knows_the_log_ ? history_.of(name).has_succeeded() : !log_was_empty_;
}

void Examiner::add_earlier_files(Attempt& attempt) const {
  const Task& task = attempt.task;
  const Past& past = history_.of(task.name);
  Basis basis = past.basis();
  FileContext& context = attempt.files;
  context.left = history_.left_by(task.name);
  // In another checkout, files of the same names are not the ones that the task made.
  if (!basis.directory.empty() && basis.directory != directory_of(task, settings_)) return;
  context.made = std::move(basis.outputs);
  // An earlier release cleared nothing, so its outputs hold whatever was there before them.
  for (Fingerprint& print : past.is_older ? std::span(context.made) : std::span<Fingerprint>()) print.found = true;
  context.made.insert(context.made.end(), basis.left.begin(), basis.left.end());
  // Without a file that it named or read, the task may never make its outputs again, so they stay until it has.
  const auto is_gone = [&task](const Fingerprint& named) {
    return named.bytes && !named.written && named.link.empty() && !path_exists(from_cwd(task.cwd, named.path));
  };
  const bool lacks_an_observed_file = basis.observed && std::ranges::any_of(basis.observed->read, is_gone);
  if (!lacks_an_observed_file && (!basis.named || std::ranges::none_of(*basis.named, is_gone))) return;
  context.left.insert(context.left.begin(), context.made.begin(), context.made.end());
  context.made.clear();
}

Attempt Examiner::first_attempt(Task task, bool is_forced) const {
  Attempt attempt{std::move(task)};
  const std::string& name = attempt.task.name;
  attempt.is_forced = (is_forced || !resumes_) && may_have_succeeded(name);
  if (settings_.kept_log.empty()) return attempt;
  if (renamed_.contains(name)) attempt.former_name = renamed_.at(name);
  attempt.variables = variables_mentioned(attempt.task);
  if (attempt.task.has_files()) add_earlier_files(attempt);
  if (!often_written_.empty()) {
    const std::string kind = kind_of(attempt.task);
    for (const auto& [its_kind, path] : often_written_) {
      if (its_kind == kind) attempt.files.written.push_back(path);
    }
  }
  const Record* last = resumes_ ? history_.last_try(name) : nullptr;
  return last != nullptr ? resumed_attempt(std::move(attempt), *last, settings_.retry_grow) : attempt;
}

void Examiner::prepare_to_touch(Attempt& attempt, const Surroundings& around) const {
  const Past& past = history_.of(attempt.task.name);
  attempt.number = 1;
  attempt.files.left = history_.left_by(attempt.task.name);
  if (attempt.files.made.empty() && past.last.ok()) attempt.files.made = past.basis().outputs;
  attempt.files.promised = with_deleted_files(attempt.task, past.basis(), around);
  if (past.last.ok()) attempt.files.unless_unchanged = past.basis();
}

// The supervisor warns when an input or a script has changed under its task. For any other named file, only the history
// of like tasks tells an edit from the task's own writing, so that warning is given here.
void Examiner::note_outcome(const std::string& name, const std::string& kind, const Outcome& outcome) {
  if (resumes_ || !outcome.basis.outputs.empty() || outcome.basis.observed) history_.note(name, outcome);
  if (outcome.status != Status::ok || !outcome.basis.named || outcome.basis.named->empty()) return;

  files_.note(kind, outcome.basis);
  const auto is_in_doubt = [](const Fingerprint& print) { return print.written && print.bytes; };
  constexpr size_t kMostOftenWritten = 100;
  for (const Fingerprint& print : *outcome.basis.named) {
    if (is_in_doubt(print) && print.bytes >= kMiB && often_written_.size() < kMostOftenWritten)
      often_written_.emplace(kind, print.path);
  }
  if (!resumes_ || std::ranges::none_of(*outcome.basis.named, is_in_doubt)) return;
  const Fingerprints named = history_.of(name).basis().named.value_or(Fingerprints());
  for (size_t place = 0; place < named.size(); ++place) {
    if (!is_in_doubt(named[place]) || files_.use_by_like_tasks(kind, named, place) != FileHistory::Use::read) continue;
    cli::warn(printable(name) + ": " + changed_while_running(quote(named[place].path)));
  }
}

void Examiner::renew(Attempt attempt, const Surroundings& around) {
  prepare_to_touch(attempt, around);
  std::optional<Record> record = renewed_record(attempt, settings_);
  if (!record) return;
  append_record(renewals_, *record);
  history_.note(*record);
}

void Examiner::flush(Log& log) {
  if (renewals_.empty()) return;
  if (const std::string problem = log.append_lines(std::exchange(renewals_, "")); !problem.empty()) {
    throw Error(ErrorKind::system, problem);
  }
}

Touch touch_record(const Attempt& attempt, const Settings& settings) {
  // If a task has no outputs, only the log can say that it has been done.
  if (!attempt.task.declares_outputs() && !attempt.files.unless_unchanged)
    return {.obstacle = "has not succeeded, and declares no --output"};
  Record record = blank_record(attempt, settings);
  if (const auto missing = AttemptFiles(attempt, settings).accept(record))
    return {.obstacle = "lacks " + quote(*missing)};
  for (const Fingerprint& output : record.outputs) {
    const auto is_it = [&](const Fingerprint& left) { return left.stamp && left.stamp == output.stamp; };
    if (std::ranges::any_of(attempt.files.left, is_it)) return {.obstacle = "failed as it wrote " + quote(output.path)};
  }
  return {std::move(record)};
}

std::optional<Record> renewed_record(const Attempt& attempt, const Settings& settings) {
  std::optional<Record> record = touch_record(attempt, settings).record;
  if (!record || !attempt.files.unless_unchanged) return record;
  std::map<std::string_view, const Fingerprint*> read;
  for (const Fingerprint& print : attempt.files.unless_unchanged->inputs) read[print.path] = &print;
  for (Fingerprint& print : record->inputs) {
    const auto then = read.find(print.path);
    if (!print.bytes && then != read.end() && !then->second->hash.empty()) print = *then->second;
  }
  return record;
}

}  // namespace tu::run
