// Lists the attempts that failed and the tasks that were skipped, for profile errors.
#pragma once

#include "history/history.h"
#include "io/output.h"

namespace tu::profile {

void write_errors(const History& history, Output& out);

}  // namespace tu::profile
