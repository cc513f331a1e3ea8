// Moves files out of a task's way without losing them. A move is one rename, so a kill leaves a file in one place or
// the other, and whole.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fingerprint/directory_walk.h"

namespace tu::run {

// Both return the new place, or throw a system error if the file cannot be moved. `output` is the place of the output
// that is the file, or holds it.
std::string set_aside_for_good(const std::string& place, const std::string& output);
// For what a failed attempt left. `owner` says whose it is.
std::string set_aside_until_success(const std::string& place, const std::string& output, std::string_view owner);

// Each file that is set aside has a directory of its own under `root`, a shelf. These are the shelves that hold an
// output for whose key `is_ours` is true, or a part of one.
std::vector<std::string> shelves_holding(const std::string& root,
                                         const std::function<bool(const std::string& key)>& is_ours);
// From `directory` up to `root`, as far as they are empty.
void remove_empty_directories(const std::string& directory, const std::string& root);

// Deletes what was set aside for `owner` until it should succeed.
void drop_leavings(const std::string& output, std::string_view owner);

}  // namespace tu::run
