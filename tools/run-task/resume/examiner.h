// Finds out whether a task is up to date: takes its past from the history, has the facts gathered, and returns the
// verdict of judge(). It also tells each attempt what earlier attempts left. One command, lists, graphs and dry runs
// all go through here.
#pragma once

#include <atomic>
#include <set>

#include "host/log.h"
#include "resume/facts.h"
#include "resume/history.h"
#include "resume/older_records.h"

namespace tu::run {

class Examiner {
 public:
  // A run that does not resume runs every task, and needs a `history` only to know the tasks' files.
  Examiner(const Settings& settings, bool resumes, std::optional<History> history, const History::IsOurs& is_ours);

  const Settings& settings() const { return settings_; }
  bool resumes() const { return resumes_; }
  History& history() { return history_; }
  FileHistory& files() { return files_; }

  // Whether any task may have had another name, and so whether take_former_name() is worth calling.
  bool has_former_names() const { return !former_names_.empty(); }
  void take_former_name(const Task& task);

  // Several threads may examine different tasks at once, each with a finder of its own.
  Verdict examine(const Task& task, Surroundings around, bool is_forced, FactFinder& finder);

  // Whether the log may hold a success of this task. If a forced task is stopped, that success must not count.
  bool may_have_succeeded(std::string_view name) const;
  Attempt first_attempt(Task task, bool is_forced) const;
  // Makes an attempt ready for touch_record().
  void prepare_to_touch(Attempt& attempt, const Surroundings& around) const;
  // `kind` matters only if the task named files.
  void note_outcome(const std::string& name, const std::string& kind, const Outcome& outcome);

  // Whether the task's basis was completed as older_records.h describes, so that the log should get a whole record once
  // the task is found up to date.
  bool awaits_renewal(std::string_view name) const { return history_.of(name).was_completed; }
  bool has_completed_any() const { return has_completed_any_; }
  // Makes that record, and holds it until flush().
  void renew(Attempt attempt, const Surroundings& around);
  bool has_renewals() const { return !renewals_.empty(); }
  void flush(Log& log);

 private:
  void add_earlier_files(Attempt& attempt) const;
  const Settings& settings_;
  bool resumes_;
  bool knows_the_log_;
  bool log_was_empty_;
  History history_;
  FileHistory files_{settings_};
  FormerNames former_names_;
  std::unordered_map<std::string, std::string> renamed_;         // from a task's name to its former one
  std::set<std::pair<std::string, std::string>> often_written_;  // large named files, by kind and path
  std::atomic<bool> has_completed_any_ = false;
  std::string renewals_;
};

// The record that accepts a task's files as they are, or else what stands in the way, such as "lacks 'x'".
struct Touch {
  std::optional<Record> record;
  std::string obstacle;
};
Touch touch_record(const Attempt& attempt, const Settings& settings);
// Returns such a record for a task that is up to date. An input that is absent, such as a deleted temp file, stays in
// the record as the task read it, so that the task is still up to date if the file comes back.
std::optional<Record> renewed_record(const Attempt& attempt, const Settings& settings);

}  // namespace tu::run
