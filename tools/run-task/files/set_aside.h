// Moves files out of a task's way without losing them. A move is one rename, so a kill leaves a file in one place or
// the other, and whole.
#pragma once

#include <string>
#include <string_view>

#include "fingerprint/directory_walk.h"

namespace tu::run {

// Both return the new place, or throw a system error if the file cannot be moved. `output` is the place of the output
// that is the file, or holds it.
std::string set_aside_for_good(const std::string& place, const std::string& output);
// For what a failed attempt left. `owner` says whose it is.
std::string set_aside_until_success(const std::string& place, const std::string& output, std::string_view owner);

// Deletes what was set aside for `owner` until it should succeed.
void drop_leavings(const std::string& output, std::string_view owner);

}  // namespace tu::run
