// Makes one task of a list from the list's pattern, by putting that task's values in.
#pragma once

#include "lists/groups.h"
#include "model/expand.h"

namespace tu::run {

// `requests` has the options for resources whose values have placeholders. `repeater` is null unless rows are grouped.
// Throws a data error for a value that cannot stand in its place.
void fill_task(Task& task, const StringMap& requests, std::optional<int> most_cpus, const Lookup& lookup,
               const RowRepeater* repeater);

}  // namespace tu::run
