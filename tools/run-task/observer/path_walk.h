// Follows a path as the kernel is about to for another process, to find the file and each link on the way to it.
// Every path here is absolute.
#pragma once

#include <sys/types.h>

#include "text/text.h"

namespace tu::run {

bool is_at_or_under(std::string_view path, std::string_view directory);
std::string entry_of(std::string_view directory, std::string_view name);
// Returns an empty string for the root.
std::string_view directory_above(std::string_view path);
// Returns an empty string, with errno set, unless the path is a symbolic link. Unlike link_target(), this refreshes no
// cache of a network file system, so it is quick and sees what the task sees.
std::string text_of_link(const std::string& path);

struct Walk {
  std::string path;  // This has no link and no dots. The file need not exist.
  Strings links;     // These are the links that were followed, in the same form.
};

// `root` is where we find the thread's root directory, and is empty if that is ours. It is no part of the result.
Walk walk_path(std::string_view path, bool follows_last_link, pid_t thread = 0, const std::string& root = "");

}  // namespace tu::run
