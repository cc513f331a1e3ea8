// Follows a log until some tasks have ended.
#pragma once

#include "history/selection.h"

namespace tu::profile {

// The selection has one file, which need not exist yet. Returns the exit status: 0 if all are ok, 1 if not,
// 124 if the time ran out.
int wait_for_tasks(const Selection& selection, const Strings& names, std::optional<Micros> timeout);

}  // namespace tu::profile
