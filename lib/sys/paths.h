// Files and directories, by name. No answer comes from the cache of a network file system.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace tu {

bool path_exists(const std::string& path);
// Unlike path_exists(), this is true of a symbolic link that leads nowhere.
bool entry_exists(const std::string& path);
bool is_directory(const std::string& path);
bool is_regular_file(const std::string& path);
// Returns the link's text, or nothing if the path is no symbolic link.
std::string link_target(const std::string& path);
void make_directories(const std::string& path, mode_t mode = 0777);
// Returns the names of the directory's entries, sorted.
std::vector<std::string> list_directory(const std::string& path);
// As list_directory(), but returns none if the directory cannot be read.
std::vector<std::string> try_list_directory(const std::string& path);
std::string absolute_path(const std::string& path);

void rename_path(const std::string& from, const std::string& to);
// The file is private to its owner, and is never seen half written.
void replace_file(const std::string& path, std::string_view content);

}  // namespace tu
