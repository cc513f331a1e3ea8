// Matches a pattern against the disk. glob(3) has no **, and would bring the user database into a static program.
#pragma once

#include "text/text.h"
#include "text/units.h"

namespace tu {

// A wildcard always matches a symbolic link that leads nowhere. This says whether a part with no wildcard does too.
enum class DanglingLinks { ignore, match };
// Returns the paths that match now, as a task in `cwd` would spell them. See matches_pattern() for the rules.
Strings match_on_disk(const std::string& cwd, const std::string& pattern,
                      DanglingLinks dangling = DanglingLinks::ignore);

// Whether a write at `now` could leave a file's `time` as it is.
bool is_within_a_tick(Micros time, Micros now);

}  // namespace tu
