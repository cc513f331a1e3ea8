// A task that was started and has no record is not done, whatever the log says of earlier attempts. So a run notes each
// start in a file beside the log, and removes the file when all its tasks have records. A later run finds the notes of
// a killed run, ends what that run left running, and writes the records that are missing.
#pragma once

#include <functional>
#include <set>

#include "host/log.h"
#include "model/attempt.h"

namespace tu::run {

class StartNotes {
 public:
  // With no `log_path`, nothing is noted. The file is made at the first note.
  explicit StartNotes(std::string log_path) : log_path_(std::move(log_path)) {}

  // Notes that the task must run whatever its files say, and so is not done until it has.
  void note_forced(std::string_view name);
  // Notes that the task waits for a subgraph. Its `skipped` record tells a later run to which graph the subgraph's
  // files belong.
  void note_waiting(std::string_view name, const Settings& settings);
  void note_start(const Attempt& attempt, const Settings& settings);
  // Notes that the task has been submitted, after which the journal keeps track of it.
  void note_submitted(std::string_view name);
  // Writes what has been noted, which note_start() does by itself.
  void flush();
  // Removes the notes, once every task has its record.
  void remove();

 private:
  std::string log_path_;
  std::string path_;
  Fd file_;
  std::string unwritten_;
};

// The ids of the attempts that killed runs had started.
std::set<std::string> attempts_of_killed_runs(const std::string& log_path);
// Returns the records that killed runs did not write, where they make a difference. This changes nothing on the disk.
std::vector<Record> records_of_killed_runs(const std::string& log_path);
// Ends the processes that killed runs left, appends their missing records, and removes their notes.
void recover_killed_runs(const std::string& log_path, const std::function<Log&()>& log);

}  // namespace tu::run
