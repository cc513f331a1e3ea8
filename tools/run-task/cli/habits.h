// What people who come from GNU parallel and xargs type, and how that is spelled here.
#pragma once

#include "cli/options.h"

namespace tu::run {

// For an option that run-task does not have. It is empty unless one of those programs has it.
std::string advice_for_option(std::string_view name);

// Both throw a usage error for a command that can hardly be meant as it would be taken.
void refuse_colons(const Strings& words);
void refuse_habits(const Options& options);

}  // namespace tu::run
