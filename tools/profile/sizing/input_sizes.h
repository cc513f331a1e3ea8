// Gives tasks that have yet to run the numeric input_bytes that their records will have.
#pragma once

#include "sizing/output_sizes.h"

namespace tu::profile {

// An input that does not exist is estimated from the history of the task that makes it, whose own inputs may be
// estimates too. A task with an input of unknown size is left alone. Returns how many tasks had estimates.
size_t add_input_sizes(std::vector<Task>& tasks, OutputSizes& history, double risk);

}  // namespace tu::profile
