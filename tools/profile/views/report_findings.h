// The report's data on what the tasks found, and on how they hang together.
#pragma once

#include "views/task_rows.h"

namespace tu::profile {

// An array, with [name, whether it succeeded, parameters, results] for each task that has results.
// The last two are arrays of [key, value].
void write_trials(std::span<const TaskRow> tasks, JsonWriter& json);

// An object. Its `kinds` have counts of their tasks, and each of its `edges` has the numbers of two kinds.
void write_graph_of_kinds(std::span<const TaskRow> tasks, JsonWriter& json);

}  // namespace tu::profile
