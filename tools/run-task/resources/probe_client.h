// Asks run-task-probe for what needs hwloc or simdjson, which a supervisor is too small to load.
#pragma once

#include "record/record.h"
#include "resources/topology.h"

namespace tu::run {

// The probe is asked once in each process. Finding the GPUs takes ten times as long as the rest.
const Topology& machine_topology(bool with_gpus);

struct TaskNotes {
  std::vector<Event> events;
  Map<Finding> results;
};

// Returns the file to which a task may append its own events and results.
std::string events_path(const std::string& id);
// Reads and removes that file, if the task made it.
TaskNotes collect_notes(const std::string& id);

// Follows the results in that file while the task runs.
class ReportedResults {
 public:
  explicit ReportedResults(const std::string& id) : path_(events_path(id)) {}

  // The latest results replace earlier ones with the same keys.
  void add_latest_to(Map<Finding>& results);

 private:
  std::string new_lines();

  std::string path_;
  off_t read_ = 0;  // This many bytes have been read.
  Map<Finding> latest_;
};

}  // namespace tu::run
