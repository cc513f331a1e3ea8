#pragma once

#include <string>

#include "text/units.h"

namespace tu::run {

// Since the epoch, from a local time, @SECONDS, a duration from now, or "slurm" for the end of the allocation.
Micros parse_deadline(const std::string& text);

}  // namespace tu::run
