// Lists tasks, or groups of them, with their parameters and results, for profile table.
#pragma once

#include "history/selection.h"
#include "io/output.h"

namespace tu::profile {

struct TableOptions {
  Strings sort_keys;  // A key with a leading minus sorts in descending order.
  Strings columns;    // empty for all that the tasks have
  Strings statuses;
  Strings group_keys;  // empty for a row for each task
};

void write_task_table(const Selection& selection, const TableOptions& options, bool json, Output& out);

}  // namespace tu::profile
