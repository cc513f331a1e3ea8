// What the log as a whole says of files, whichever tasks had them. Few runs need to ask, so the log is read for this
// at the first question. Several threads may ask at once.
#pragma once

#include <map>
#include <mutex>
#include <unordered_set>

#include "model/attempt.h"

namespace tu::run {

class FileHistory {
 public:
  explicit FileHistory(const Settings& settings) : settings_(settings) {}

  // Adds a success that may have come after the log was read.
  void note(const std::string& kind, const Basis& basis);

  // Like tasks are of one kind, and name the same file in the same `place` of their commands.
  bool like_tasks_read(const std::string& kind, const Fingerprints& named, size_t place);
  bool like_tasks_write(const std::string& kind, const Fingerprints& named, size_t place);

  // The output with this key, as the latest attempt that had it left it. Null if no task had it.
  const Fingerprint* output(const std::string& key);
  // The keys of all such outputs that lie inside the directory.
  Strings outputs_inside(const std::string& directory);
  // Whether any task has written the file, as an output or as a named file.
  bool was_written(const std::string& key);
  // Whether a task whose named files were not looked at was running at that time.
  bool was_a_task_running(Micros time);

 private:
  void read();
  void note_roles(const std::string& kind, const Fingerprints& named, bool has_run);

  const Settings& settings_;
  std::once_flag once_;
  bool is_read_ = false;
  std::unordered_set<uint64_t> read_roles_;
  std::unordered_set<uint64_t> written_roles_;
  std::map<std::string, Fingerprint> outputs_;
  std::unordered_set<std::string> written_;
  std::vector<std::pair<Micros, Micros>> busy_;  // by start, and each with the latest end so far
};

}  // namespace tu::run
