// Sees to a task's files around one attempt, where it runs, and puts in its record what a later --resume will need.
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
  // Waits for up to that long, and returns whether to give up.
  using Pause = std::function<bool(Micros)>;

  // With no `pause`, it sleeps.
  AttemptFiles(const Attempt& attempt, const Settings& settings, Pause pause = {});

  // Waits until no other attempt is making the task's outputs. The result must be held until the attempt has ended.
  LogLock await_turn() const;
  // Gives inputs that another node has made a moment to show.
  void await_inputs(Record& record) const;
  // The declared inputs and the named files. It may be called again after a wait.
  void note_inputs(Record& record);
  // Just before the command: clears the outputs, and makes their directories.
  void clear_outputs();
  void make_output_directories();
  // The messages that were printed at once, and belong in the record too.
  const Strings& messages() const { return clearing_.messages(); }
  CommandLine command(size_t cpus) const;

  // After the command. Of a success, it marks the inputs and named files that are no longer as they were.
  void note_changes(Record& record);
  // The command was seen to remove a file that it had read.
  void note_consumption() { holds_the_users_data_ = true; }
  // After a success, which a missing output turns into a failure.
  void note_outputs(Record& record);
  // A part of that. Only the machine that wrote a file can learn that its server has refused it.
  void fail_unless_stored(Record& record) const;
  // After any other attempt whose outputs were cleared.
  void note_leavings(Record& record);
  // For whoever cannot tell what was there before the command.
  void assume_outputs_were_found();

  // For --touch: takes the files as they are. Returns an output that is missing, unless that is temp.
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
  Files own_;  // both of those
  std::vector<NamedFile> named_;
  Micros noted_at_{};
  bool holds_the_users_data_ = false;                  // so no output may ever be deleted
  std::map<std::string, std::string> prepared_links_;  // by key; the task may yet replace a link
  std::set<std::string> found_;                        // the keys of outputs that were not cleared
};

// The command as it will be once all that is promised has been made.
CommandLine planned_command(const Attempt& attempt);

}  // namespace tu::run
