// Says what differs between the sweeps of one kind, in words that are the same for all the trials of one sweep.
//
// Commands are compared slot by slot, where a slot is an option or the place of an operand. A slot is swept if it
// varies within a run, or follows a parameter. What stands in the other slots is a sweep's fixed arguments.
#pragma once

#include "views/task_rows.h"

namespace tu::profile {

// These are the neighbouring rows of one task that was run with different commands or settings.
struct Variants {
  size_t first;
  size_t count;
};

// Fills in `differs` for the kinds that have results, or a task with several variants.
void note_differences(std::span<TaskRow> rows, std::span<const Variants> variants);

}  // namespace tu::profile
