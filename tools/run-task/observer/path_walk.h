// Follows a path as the kernel is about to for another process, to find the file and each link on the way to it.
// Every path here is absolute.
#pragma once

#include <sys/types.h>

#include "text/text.h"

namespace tu::run {

bool is_at_or_under(std::string_view path, std::string_view directory);
std::string entry_of(std::string_view directory, std::string_view name);
// Empty for the root.
std::string_view directory_above(std::string_view path);
// Empty, with errno set, unless the path is a symbolic link. It sees what the task would, caches included.
std::string text_of_link(const std::string& path);

struct Walk {
  std::string path;  // with no link and no dots; the file need not exist
  Strings links;     // likewise
};

// `root` is where we find the thread's root directory, and is empty if that is ours. It is no part of the result.
Walk walk_path(std::string_view path, bool follows_last_link, pid_t thread = 0, const std::string& root = "");

}  // namespace tu::run
