// Gathers what the judge needs: how a task's files are now, beside how its last success recorded them.
// All that --resume reads of the disk is read here.
#pragma once

#include "files/named_files.h"
#include "fingerprint/fingerprinter.h"
#include "model/attempt.h"
#include "resume/file_history.h"
#include "resume/judge.h"

namespace tu::run {

// A temp file that a task uses, and that is not on the disk.
struct DeletedTemp {
  Strings keys;
  Fingerprint made;                // as its maker's last success left it
  bool has_changed_since = false;  // its maker has written something else since the task's last success
};

// What a task's graph says about the task. For a task that is in no graph, the defaults hold.
struct Surroundings {
  Strings promised;                 // see inputs_of()
  std::vector<Supplier> suppliers;  // the prerequisites that have run since the task's last success
  std::vector<DeletedTemp> deleted_temps;
  // Whether a task of the graph writes this file, or something inside it.
  std::function<bool(const std::string& key)> is_made = [](const std::string& /*key*/) { return false; };
  // Whether a task that writes this file does not depend on the examined task, and so could write it first.
  std::function<bool(const std::string& key)> may_be_made_first = [](const std::string& /*key*/) { return false; };
  // The path of another task's output that an observed success used without depending on that task, if there is one.
  std::function<std::string(const Observation&)> used_without_an_edge = [](const Observation& /*then*/) { return ""; };
  bool allows_archives = true;  // an input that is absent, and is not made, is no change
};

// Each thread needs a FactFinder of its own.
class FactFinder {
 public:
  FactFinder(const Settings& settings, FileHistory& files)
      : settings_(settings), files_(files), fingerprinter_(settings), named_files_(settings.kept_log) {}

  // Gathers the facts about a task whose last attempt succeeded, with `then` as its basis.
  Facts gather(const Task& task, const Basis& then, const Surroundings& around, bool is_forced = false);

  Fingerprinter& fingerprinter() { return fingerprinter_; }
  NamedFiles& named_files() { return named_files_; }

 private:
  void compare_inputs(const Task& task, const Basis& then, const Files& inputs, const Files& own,
                      const Surroundings& around, Facts& facts);
  std::optional<FileFact> compare_input(const Fingerprint& then, const File& input, const Files& own,
                                        const Surroundings& around);
  void compare_outputs(const Task& task, const Basis& then, const Files& outputs, Facts& facts);
  void compare_named(const Task& task, const Basis& then, const std::vector<NamedFile>& now, const Surroundings& around,
                     Facts& facts);
  bool is_written_by_tasks(const Task& task, const Fingerprints& named, size_t place, bool has_run);
  bool is_a_new_flag(const Fingerprint& then, const Look& now, const File& input);

  const Settings& settings_;
  FileHistory& files_;
  Fingerprinter fingerprinter_;
  NamedFiles named_files_;
};

// Returns the key of the first --result pattern that is new, if any is. A pattern that has been dropped changes
// nothing, since the attempt has all the results that are still wanted.
std::string changed_pattern(const StringMap& then, const StringMap& now);

// Whether the file is a pipe, a terminal or the like, which gives something new each time.
bool is_stream(const std::string& place);

}  // namespace tu::run
