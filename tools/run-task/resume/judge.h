// Decides whether a task is up to date. This is the only place that does, in every mode, and it is pure: facts.h
// gathers what it needs from the log and the disk.
#pragma once

#include "model/reason.h"
#include "text/text.h"

namespace tu::run {

// A file that is not as the task's last success recorded it.
struct FileFact {
  enum class Role : uint8_t { input, named, output };
  enum class Change : uint8_t {
    content,
    absent,     // the task still declares or names it, but it is not on the disk
    added,      // the success did not have it
    removed,    // the task no longer declares it, or its pattern no longer matches it
    meanwhile,  // it changed while the task ran
  };
  Role role;
  Change change;
  std::string path;
  // The file is a temp file that has been deleted, and that would be as the task knew it if it were made again.
  bool is_deleted_temp = false;
  // The file is an input that no task makes, and that has been taken off the disk.
  bool is_archived = false;
  // The file is a named file that tasks write, such as a table to which all of them append.
  bool is_written_by_tasks = false;
  // Another task of the graph makes it, and may yet write what it held before.
  bool may_be_restored = false;
  // The file is one that the task was seen to use. That changes only the words in which it is reported.
  bool is_observed = false;
};

// A prerequisite that has run since the task's last success.
struct PrerequisiteFact {
  std::string name;
  bool is_read = false;      // the task reads one of its outputs
  bool left_a_flag = false;  // an output that the task reads is empty
};

struct Facts {
  enum class LastAttempt : uint8_t { none, unsuccessful, in_slurm, successful };
  LastAttempt last_attempt = LastAttempt::successful;
  bool is_forced = false;  // by --redo
  bool has_same_command = true;
  bool has_same_directory = true;
  std::string changed_variable;
  std::string changed_pattern;  // the key of a result that the success did not look for, or not in this way
  // For a task that asks for --observe: how much of what the success used is known.
  enum class Observed : uint8_t { wholly, partly, not_at_all };
  Observed observed = Observed::wholly;
  std::string used_without_an_edge;  // an output of a task on which it does not depend
  std::vector<FileFact> files;
  bool has_same_input_order = true;
  std::vector<PrerequisiteFact> prerequisites;
  Strings deleted_temps;  // that the task would use if it ran
};

struct Verdict {
  enum class Kind : uint8_t {
    fresh,
    stale,
    needs,  // it is stale, and cannot run until its deleted temp files have been made again
  };
  Kind kind = Kind::fresh;
  Why why;
  // The only reasons are files that prerequisites make, so the verdict may change if one of those runs.
  bool may_be_undone = false;

  bool is_from_the_record = false;  // no file had to be looked at

  bool is_fresh() const { return kind == Kind::fresh; }
};

Verdict judge(const Facts& facts);

// The reason that follows from the record alone. Where there is one, no file has to be looked at.
Why reason_in_the_record(const Facts& facts);

}  // namespace tu::run
