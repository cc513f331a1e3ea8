// What the log as a whole says of files, whichever tasks had them. Few runs need to ask, so the log is read for this
// at the first question. Several threads may ask at once.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "model/attempt.h"

namespace tu::run {

// The directory of the record's task, as a path from ours. It is empty where that is ours, or is not known.
std::string directory_from_here(const Record& record, const Settings& settings, const std::string& log_directory);

class FileHistory {
 public:
  explicit FileHistory(const Settings& settings) : settings_(settings) {}

  // Adds a success that may have come after the log was read.
  void note(const std::string& kind, const Basis& basis);

  // What like tasks do with a file: those of one kind, which name it in the same `place` of their commands.
  enum class Use {
    none,
    read,            // some have only read it, so a change under another was the user's
    written,         // all have changed it
    surely_written,  // one has made it, or it has changed under them too often to have been edited
  };
  Use use_by_like_tasks(const std::string& kind, const Fingerprints& named, size_t place);

  // Returns the output with this key, as the latest attempt to record it left it, or null if no task had it.
  const Fingerprint* output(const std::string& key);
  struct Output {
    Fingerprint print;
    uint64_t run = 0;  // a hash; 0 for one command
    bool is_gathered = false;
    std::string origin;  // as in Record
  };
  // All such outputs, by key.
  const std::map<std::string, Output, std::less<>>& outputs() {
    read();
    return outputs_;
  }
  // The keys of all such outputs that lie inside the directory.
  Strings outputs_inside(const std::string& directory);
  // Whether the output was made in the graph whose tasks are `ours`, rather than by another graph or command that
  // shares the log. It was if a task gathered it, or if its task or the maker of that task's subgraph ran in one run
  // with ours.
  bool was_made_in_our_graph(const std::string& key, const std::function<bool(std::string_view name)>& is_ours);
  // Whether any task has written the file, as an output, as a named file, or under --observe.
  bool was_written(const std::string& key);
  // Whether a task whose named files were not looked at was running at that time.
  bool was_a_task_running(Micros time);

 private:
  struct Role {
    bool is_read = false;
    bool is_made = false;
    std::vector<uint64_t> states;  // hashes of the first few contents from which the file changed under a task
  };
  void read();
  void note_roles(const std::string& kind, const Fingerprints& named, bool has_run);

  const Settings& settings_;
  std::once_flag once_;
  bool is_read_ = false;
  std::unordered_map<uint64_t, Role> roles_;
  std::map<std::string, Output, std::less<>> outputs_;
  std::optional<std::unordered_set<uint64_t>> our_runs_;
  std::unordered_set<uint64_t> our_former_tasks_;  // hashes of the names of dropped tasks that ran in those runs
  std::unordered_set<std::string> written_;
  std::vector<std::pair<Micros, Micros>> busy_;  // when such tasks ran, by start, and each with the latest end so far
};

}  // namespace tu::run
