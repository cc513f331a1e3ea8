#pragma once

#include <string>

#include "text/units.h"

namespace tu::run {

// Reads a local time, @SECONDS, a duration from now, or "slurm" for the end of the allocation. Returns the time since
// the epoch.
Micros parse_deadline(const std::string& text);

}  // namespace tu::run
