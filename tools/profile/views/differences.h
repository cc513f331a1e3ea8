// Says what differs between the rows of one name, in words that are the same for all the trials of one sweep.
#pragma once

#include "views/task_rows.h"

namespace tu::profile {

// Neighbouring rows of one task, which was run in several ways.
struct Namesakes {
  size_t first;
  size_t count;
};

// Fills in `differs`, also for the rows that have no namesake but belong to one of the same sweeps.
void note_differences(std::span<TaskRow> rows, std::span<const Namesakes> namesakes);

}  // namespace tu::profile
