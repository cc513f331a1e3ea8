// Moves files out of a task's way without losing them. A move is one rename, so a kill leaves a file in one place or
// the other, and whole.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fingerprint/directory_walk.h"

namespace tu::run {

// These two functions return the file's new path, or throw a system error if it cannot be moved. `output` is the path
// of the output that is the file, or holds it.
std::string set_aside_for_good(const std::string& place, const std::string& output);
// This is for what a failed attempt left. `owner` identifies the task.
std::string set_aside_until_success(const std::string& place, const std::string& output, std::string_view owner);

// Each file that is set aside has a subdirectory of its own under `root`. This returns the subdirectories that hold an
// output for whose key `is_ours` is true, or a part of such an output.
std::vector<std::string> subdirectories_holding(const std::string& root,
                                                const std::function<bool(const std::string& key)>& is_ours);
// Removes `directory` and its parents up to `root`, as far as they are empty.
void remove_empty_directories(const std::string& directory, const std::string& root);

// Deletes what the failed attempts of `owner` left, once that task has succeeded.
void delete_failed_outputs(const std::string& output, std::string_view owner);

}  // namespace tu::run
