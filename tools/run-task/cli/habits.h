// What people who come from GNU parallel and xargs type, and how that is spelled here.
#pragma once

#include "cli/options.h"

namespace tu::run {

// Says what to write for an option of those programs that run-task does not have. Returns nothing for any other option.
std::string advice_for_option(std::string_view name);

// These two throw a usage error for a command that can hardly be meant as it would be taken.
void refuse_colons(const Strings& words);
void refuse_habits(const Options& options);

}  // namespace tu::run
