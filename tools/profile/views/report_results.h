// Writes the report's data on the tasks' results, and on which kinds wait for which.
#pragma once

#include "views/task_rows.h"

namespace tu::profile {

// Writes an array, with [name, whether it succeeded, parameters, results] for each task that has results. The last two
// are arrays of [key, value].
void write_trials(std::span<const TaskRow> tasks, JsonWriter& json);

// Writes an object whose `kinds` have counts of their tasks, and each of whose `edges` has the numbers of two kinds.
void write_graph_of_kinds(std::span<const TaskRow> tasks, JsonWriter& json);

}  // namespace tu::profile
