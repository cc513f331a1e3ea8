// Draws a timeline in a terminal, with a row for each task, or for each lane when there are many tasks.
#pragma once

#include "history/history.h"
#include "io/output.h"

namespace tu::profile {

void write_gantt(const History& history, size_t width, Output& out);

}  // namespace tu::profile
