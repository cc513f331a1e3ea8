// A task that was started and has no record is not done, whatever the log says of earlier attempts. So a run notes
// each start in a file beside the log, which it removes when all have records. A later run finds the notes of one
// that was killed, ends what that left running, and writes the records that are missing.
#pragma once

#include <functional>
#include <set>

#include "host/log.h"
#include "model/attempt.h"

namespace tu::run {

class StartNotes {
 public:
  // With no `log_path`, it notes nothing. The file is made at the first note.
  explicit StartNotes(std::string log_path) : log_path_(std::move(log_path)) {}

  // The task is to run whatever its files say, so it is not done until it has.
  void note_owed(std::string_view name);
  // The task waits for a subgraph. Its `skipped` record tells a later run which graph the subgraph's files were of.
  void note_waiting(std::string_view name, const Settings& settings);
  void note_start(const Attempt& attempt, const Settings& settings);
  // The task is Slurm's, and the journal answers for it.
  void note_submitted(std::string_view name);
  // Writes what has been noted, which note_start() does by itself.
  void flush();
  // Every task has its record.
  void remove();

 private:
  std::string log_path_;
  std::string path_;
  Fd file_;
  std::string unwritten_;
};

// The ids of the attempts that killed runs had started.
std::set<std::string> attempts_of_killed_runs(const std::string& log_path);
// The records that killed runs did not write, where they make a difference. It changes nothing.
std::vector<Record> records_of_killed_runs(const std::string& log_path);
// Also ends the processes that those runs left, appends the records, and removes the notes.
void make_up_for_killed_runs(const std::string& log_path, const std::function<Log&()>& log);

}  // namespace tu::run
