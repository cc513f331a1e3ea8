// Visits what a directory holds, as far as that is part of a result.
#pragma once

#include <sys/stat.h>

#include <functional>

#include "task/task_files.h"
#include "task/task_paths.h"

namespace tu {

struct DirectoryEntry {
  enum class Type {
    file,
    directory,  // whose entries follow
    empty_directory,
    repeated_link,  // to a directory that another link has led into
    other,          // a device, a pipe, a link that leads nowhere, or a directory that cannot be read
    set_aside,      // a directory of what run-task has set aside
  };
  Type type;
  const std::string& name;  // from the top of the directory
  const std::string& place;
  const struct stat& info;
};

struct WalkRules {
  std::string log;  // it is left out, with run-task's directories beside it
  bool with_python_caches = false;
};

// Links are followed. The order is the file system's, and nothing is held, so a directory may be of any size.
void walk_directory(const File& directory, const Files& left_out, const WalkRules& rules,
                    const std::function<void(const DirectoryEntry&)>& visit);

}  // namespace tu
