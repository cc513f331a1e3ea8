// Sees to a task's files around one attempt, where it runs: its inputs before, and its outputs after.
#pragma once

#include <map>

#include "files/fingerprinter.h"
#include "model/attempt.h"

namespace tu::run {

class AttemptFiles {
 public:
  // Waits for up to that long, and returns whether to give up.
  using Pause = std::function<bool(Micros)>;

  // With no `pause`, it sleeps.
  AttemptFiles(const Attempt& attempt, const Settings& settings, Pause pause = {});

  // Gives inputs that another node has made a moment to show.
  void await_inputs(Record& record) const;
  // It may be called again, after a wait, and then hashes only what has changed.
  void note_inputs(Record& record);
  // Just before the command. Also notes how the outputs stand, for note_outputs().
  void make_output_directories();
  CommandLine command(size_t cpus) const;

  // After the command: marks the inputs that are no longer as they were.
  void note_changed_inputs(Record& record);
  // After a success, which a missing output turns into a failure. One that was not written draws a warning.
  void note_outputs(Record& record);
  // For --touch: takes them as they are. Returns one that is missing, unless that is temp.
  std::optional<std::string> adopt_outputs(Record& record);

 private:
  Strings missing_after_a_wait(const Files& files) const;
  std::string stamp_of(const File& output);
  void warn_of_untouched_outputs(Record& record);
  void warn_of_links_to_temps(Record& record) const;

  const Task& task_;
  Pause pause_;
  Fingerprinter fingerprinter_;
  Files inputs_;
  Files outputs_;
  Micros noted_at_{};
  Strings stamps_;                           // of the outputs, before the command
  std::map<std::string, Fingerprint> good_;  // by key: the outputs as the last attempt left them, if it succeeded
  Map<int64_t> temps_;                       // that a Slurm job is to delete
};

// The command as it will be once all that is promised has been made.
CommandLine planned_command(const Attempt& attempt);
// The record's fingerprints that are worth keeping, by key.
Fingerprints large_files(const Task& task, const Record& record);
// Returns when a write would give a file a later time than any so far, so that the quick test cannot miss it.
void await_the_file_clock();

}  // namespace tu::run
