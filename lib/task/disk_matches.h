// Matches a pattern against the disk. glob(3) has no **, and would bring the user database into a static program.
#pragma once

#include "text/text.h"
#include "text/units.h"

namespace tu {

// The paths that match now, as a task in `cwd` would spell them. See matches_pattern() for the rules.
Strings match_on_disk(const std::string& cwd, const std::string& pattern);

// Whether a write at `now` could leave a file's `time` as it is.
bool is_within_a_tick(Micros time, Micros now);

}  // namespace tu
