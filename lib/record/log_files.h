#pragma once

#include "io/compression.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "text/text.h"

namespace tu {

// The files that a log operand stands for: itself, or a directory's *.jsonl, compressed or not.
inline Strings all_log_files(const std::string& path) {
  if (path == "-" || !is_directory(path)) return {path};
  Strings files;
  for (const std::string& name : list_directory(path)) {
    if (name.starts_with('.') || !without_compression_suffix(name).ends_with(".jsonl")) continue;
    files.push_back(sformat("{}{}{}", path, path.ends_with('/') ? "" : "/", name));
  }
  return files;
}

// The log's files that are not empty. A writer removes its file from a directory if it has written nothing, so an empty
// file may be gone at any moment.
inline Strings log_files(const std::string& path) {
  Strings files = all_log_files(path);
  std::erase_if(files, [&path](const std::string& file) {
    struct stat info {};
    if (file == path) return false;
    return status_of_entry(file, info) ? S_ISREG(info.st_mode) && info.st_size == 0 : errno == ENOENT;
  });
  return files;
}

}  // namespace tu
