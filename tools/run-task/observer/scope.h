// Decides which files are of interest: not the system's, not run-task's, and not those that the task declares.
#pragma once

#include <unordered_set>

#include "model/observer_messages.h"
#include "observer/path_walk.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

// Every path here is absolute.
class Scope {
 public:
  explicit Scope(const ObserverSetup& setup);

  // Returns the task's directory, with no links.
  const std::string& directory() const { return directory_; }
  // Returns whether the path is under the task's directory, or under run-task's own.
  bool is_near(std::string_view path) const {
    return is_at_or_under(path, directory_) || is_inside(path, run_directory_);
  }
  // Returns the path as a record spells it.
  std::string recorded(std::string_view path) const;
  // Returns the real path for a path in a view of staged files. Any other path stays as it is.
  std::string unstaged(std::string path) const;

  // This goes by the text alone, so that most calls need no look at the disk.
  bool is_surely_a_system_file(const std::string& spelled) const;
  // The rest take paths with no links.
  bool is_a_system_file(const std::string& path) const;
  bool is_declared(std::string_view path) const;
  bool is_an_output(std::string_view path) const;
  bool is_run_tasks(std::string_view path) const;

 private:
  using Paths = std::unordered_set<std::string>;
  static bool holds(const Paths& paths, std::string_view path);

  std::string directory_;
  std::string run_directory_ = absolute_path("");
  Paths inputs_;
  Paths outputs_;
  Paths own_files_;
  StringMap views_;
};

}  // namespace tu::run
