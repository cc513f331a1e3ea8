// Handles a task's files before and after one attempt, on the machine where it runs, and puts in its record what a
// later --resume will need.
#pragma once

#include <set>

#include "files/named_files.h"
#include "host/log_locks.h"
#include "resume/outputs.h"
#include "sys/fd.h"

namespace tu::run {

constexpr std::string_view kAcceptedUnobserved =
    "not all that it reads has been observed, so until it runs again an edit to such a file goes unseen";

class AttemptFiles {
 public:
  // A Pause waits for up to the given time, and returns whether the attempt should give up.
  using Pause = std::function<bool(Micros)>;

  // If no `pause` is given, waits are plain sleeps.
  AttemptFiles(const Attempt& attempt, const Settings& settings, Pause pause = {});

  // Waits until no other attempt is making the task's outputs. The result must be held until the attempt has ended.
  LogLock await_turn() const;
  // Gives inputs that another node has made a moment to show.
  void await_inputs(Record& record) const;
  // Takes the fingerprints of the declared inputs and the named files. It may be called again after a wait.
  void note_inputs(Record& record);
  // These two are called just before the command starts.
  void clear_outputs();
  void make_output_directories();
  // The messages that were printed at once, and belong in the record too.
  const Strings& messages() const { return clearing_.messages(); }
  CommandLine command(size_t cpus) const;

  // Called after the command. If that succeeded, this marks the inputs and named files that changed meanwhile.
  void note_changes(Record& record);
  // Call this if --observe saw the command remove a file that it had read.
  void note_consumption() { holds_the_users_data_ = true; }
  // Records the outputs of a success, and turns it into a failure if one is missing.
  void note_outputs(Record& record);
  // Fails the attempt if a file server has refused an output. Only the machine that wrote the file can learn that.
  void fail_unless_stored(Record& record) const;
  // Records what an unsuccessful attempt has left in its outputs.
  void note_what_is_left(Record& record);
  // Marks the outputs as never to be deleted, for a caller that cannot tell what was there before the command.
  void assume_outputs_were_found();

  // For --touch, records the files as they are. Returns the path of a missing output that is not temp, if there is one.
  std::optional<std::string> accept(Record& record);

 private:
  Strings missing_after_a_wait(const Files& files) const;
  Fingerprint take_output(const File& file, bool with_content);
  void note_named_changes(Record& record);
  void accept_observation(Record& record) const;
  bool has_consumed_an_input(const Record& record);

  const Attempt& attempt_;
  const Task& task_ = attempt_.task;
  const Settings& settings_;
  Pause pause_;
  Fingerprinter fingerprinter_;
  Clearing clearing_;
  Files inputs_;
  Files outputs_;
  Files redirections_;
  Files own_;  // the outputs and the redirections
  std::vector<NamedFile> named_;
  Micros noted_at_{};
  bool holds_the_users_data_ = false;                  // so no output may ever be deleted
  std::map<std::string, std::string> prepared_links_;  // by key; the task may yet replace a link
  std::set<std::string> found_;                        // the keys of outputs that were not cleared
};

// Returns the command as it will be once the task's prerequisites have made their outputs.
CommandLine planned_command(const Attempt& attempt);

}  // namespace tu::run
