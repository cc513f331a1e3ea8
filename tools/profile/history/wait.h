// Follows a log until the named tasks have ended, for profile wait.
#pragma once

#include "history/selection.h"

namespace tu::profile {

// The selection has one file, which need not exist yet. Returns the exit status: 0 if all the tasks succeeded, 1 if any
// did not, and 124 if the time ran out.
int wait_for_tasks(const Selection& selection, const Strings& names, std::optional<Micros> timeout);

}  // namespace tu::profile
