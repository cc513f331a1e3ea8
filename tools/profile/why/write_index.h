// Finds the writes of a file, however the file and the writes are spelled. A log may name a million directories on a
// slow file system, so the links in a write's path are followed only once a question could concern that write.
#pragma once

#include <map>

#include "history/id_table.h"
#include "task/task_paths.h"
#include "why/attempts.h"

namespace tu::profile {

// A list of writes is always in the log's order.
using Writes = std::vector<const Write*>;

// Makes an absolute path of what a task in `directory` calls `path`, without looking at the disk.
std::string absolute_key(const std::string& directory, const std::string& path);

// A real path is absolute, and has no link among its directories.
class WriteIndex {
 public:
  explicit WriteIndex(const Attempts& attempts);

  // Returns the file's real path, and then the real path of each link's target in turn.
  Strings real_paths(const std::string& key);
  // Returns the real paths of the directories that hold the file, both as it is spelled and where it leads.
  Strings real_paths_around(const std::string& key);

  const Writes& writes_of(const std::string& real_path);
  // Returns the real paths of all that was written at any depth under the directory.
  Strings written_inside(const std::string& real_directory);

  // A task writes through a link that is a named file, or an output that ends in a slash. After this call such a write
  // is also found where the link leads. The call is slow, since it looks at every such file.
  void follow_written_links();

 private:
  std::string key_of(const Write& write) const;
  std::string real_path_of(const Write& write);
  void group_by_directory();

  const Attempts& attempts_;
  LinkFollower links_;
  // The writes whose paths end alike form a list, which moves to `by_path_` when it is first needed.
  IdTable first_by_name_;
  LargeVector<uint32_t> next_by_name_;
  std::vector<bool> is_moved_;
  std::unordered_map<std::string, Writes> by_path_;
  std::optional<std::multimap<std::string, Writes>> by_directory_;
};

}  // namespace tu::profile
