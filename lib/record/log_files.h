#pragma once

#include "io/compression.h"
#include "sys/paths.h"
#include "text/text.h"

namespace tu {

// The files that a log operand stands for: itself, or a directory's *.jsonl, compressed or not.
inline Strings log_files(const std::string& path) {
  if (path == "-" || !is_directory(path)) return {path};
  Strings files;
  for (const std::string& name : list_directory(path)) {
    if (name.starts_with('.') || !without_compression_suffix(name).ends_with(".jsonl")) continue;
    files.push_back(sformat("{}{}{}", path, path.ends_with('/') ? "" : "/", name));
  }
  return files;
}

}  // namespace tu
