// The paths that tasks declare: where they lead, and when two are the same.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "task/task.h"

namespace tu {

// run-task makes this directory in its working directory, or for a file on another file system, beside the output.
constexpr std::string_view kSetAsideDirectory = ".run-task-aside";

// The path by which this process reaches what a task in `cwd` calls `path`.
std::string from_cwd(const std::string& cwd, const std::string& path);
// Returns the path with no ".", ".." or closing slash, going by its text alone.
std::string normal_path(const std::string& path);
// One spelling for "a", "./a", "d/../a" and "$PWD/a": relative where it is under our directory, and else absolute.
// A symbolic link is followed only where ".." comes after it.
std::string file_key(const std::string& cwd, const std::string& path);
// Returns the key of the directory that holds the file, or nothing at the top.
std::string_view parent_key(std::string_view key);
// Returns the key itself or the nearest directory above it that is among `keys`, or nothing if none is.
std::string_view nearest_among(const auto& keys, std::string_view key) {
  while (!key.empty() && !keys.contains(key)) key = parent_key(key);
  return key;
}
// Whether the file lies at any depth under the directory. Both are keys.
bool is_inside(std::string_view key, std::string_view directory);
// Whether the path names a device or a descriptor, such as /dev/null or /dev/stdout, going by its text alone.
bool is_device_path(std::string_view path);
// Python rewrites this directory whenever it imports, so it counts as no part of the directory that holds it.
constexpr std::string_view kPythonCache = "__pycache__";
// The path as far as its last "..", which may be all of it; empty if it has none.
std::string_view climbing_part(std::string_view path);

// Follows symbolic links, even to files that are yet to be made. Each directory is looked at only once.
class LinkFollower {
 public:
  // Returns the file's key once the links among its directories have been followed. The file may itself be a link.
  std::string real_key(std::string_view key);
  // Returns the real key, and then the real key of all that it leads to, link by link.
  Strings chain(std::string_view key) { return follow(key).keys; }
  struct Chain {
    Strings keys;
    bool ends_at_a_directory = false;
  };
  Chain follow(std::string_view key);
  const std::string& real_directory(std::string_view key);

 private:
  // What is known of one directory's entries.
  struct Census {
    int64_t names_asked = 0;
    int64_t bytes = 0;  // of the directory itself
    // The names of the entries that may be links or directories, once the directory has been listed.
    std::optional<std::set<std::string, std::less<>>> unusual;
  };
  bool is_known_to_be_plain(std::string_view key);

  std::unordered_map<std::string, std::string> directories_;
  std::map<std::string, Census, std::less<>> censuses_;
};

inline bool has_wildcard(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }
// Whether the input has a wildcard and names no file.
bool is_pattern(const std::string& cwd, const std::string& input);
std::string escape_wildcards(std::string_view text);
// Returns the pattern in the form that matches_pattern() needs in order to match the keys of files.
std::string pattern_key(const std::string& cwd, const std::string& pattern);
// Returns the directories with which the pattern starts, before any wildcard.
std::string_view literal_directory(std::string_view pattern);
// As in bash, a wildcard matches neither a slash nor a leading dot, and ** between slashes matches at any depth.
bool matches_pattern(const std::string& pattern, std::string_view path);

}  // namespace tu
