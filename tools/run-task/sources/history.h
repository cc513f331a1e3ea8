// What a log says of each task's past.
#pragma once

#include <functional>
#include <map>

#include "graph/names.h"
#include "model/attempt.h"
#include "record/last_attempt.h"

namespace tu::run {

struct Past {
  LastAttempt last;
  // The rest is of its latest success that has fingerprints.
  std::string files;  // in the wire format, which takes half the memory
  Micros files_noted{-1};
  uint64_t outputs = 0;      // a hash of their contents; 0 if it had none
  Micros outputs_changed{};  // the start of the first success that left them so

  bool has_run() const { return last.end.count() >= 0; }
  // Whether its last attempt succeeded, and has fingerprints.
  bool has_files() const { return last.ok() && files_noted >= last.start; }
  // With only the inputs and outputs.
  Baseline baseline() const;
};

class History {
 public:
  // Numbers the tasks that are of interest.
  using NumberOf = std::function<std::optional<Node>(std::string_view name)>;

  // Of an empty log.
  History() = default;
  // A missing log is an empty one.
  static History read(const std::string& log_path, const NumberOf& number_of);
  // For one command: parses only the lines that mention these few, and takes only this rank's records.
  static History search(const std::string& log_path, const Strings& names);

  const Past& of(Node task) const;
  void note(Node task, const Record& record);
  // For other numbers: the new one of each task, if it has any.
  History renumbered(const std::function<std::optional<Node>(Node)>& number_of) &&;
  // A job of an earlier run is still in Slurm.
  void note_running(Node task) { past(task).last.status = Status::unknown; }
  // The retry with a larger request that no driver was there to make, if the task has not changed since.
  std::optional<Attempt> unmade_retry(Node number, const Attempt& first, double grow) const;

 private:
  Past& past(Node task);

  LargeVector<Past> pasts_;
  std::map<Node, Record> ran_out_;  // the last attempt that ran, where it ran out of time or memory
};

}  // namespace tu::run
