// Tells `run-task --status` who holds, or waits for, a lease. A note counts only while its writer has it locked.
#pragma once

#include "json/json_writer.h"
#include "sys/fd.h"

namespace tu::run {

struct LeaseState {
  std::string name;
  std::string state;        // This is "running" or "waiting".
  std::string waiting_for;  // This is "cpus" or "gpus".
  int pid = 0;              // This is the task's supervisor.
  Micros since{};
  std::vector<int> cpus;
  Strings gpus;
  std::optional<int64_t> gpu_mem;

  static void each_field(auto& self, auto&& field) {
    field("name", self.name);
    field("state", self.state);
    field("waiting_for", self.waiting_for);
    field("pid", self.pid);
    field("since_us", self.since);
    field("cpus", self.cpus);
    field("gpus", self.gpus);
    field("gpu_mem_bytes", self.gpu_mem);
  }
};

class LeaseNote {
 public:
  static constexpr std::string_view kPrefix = "lease-";

  ~LeaseNote();
  // Each call adds a line, and the last line counts. A failure is ignored, since only --status reads the note.
  void write(const std::string& directory, const std::string& id, LeaseState state);

 private:
  std::string path_;
  Fd file_;
};

// Returns the last line of each note that is still locked, and removes the other notes.
Strings live_lease_notes(const std::string& directory);

}  // namespace tu::run
