// profile table: a row for each task, with its parameters and results, or for each group of tasks.
#pragma once

#include "history/selection.h"
#include "io/output.h"

namespace tu::profile {

struct TableOptions {
  Strings sort_keys;  // a leading minus reverses one
  Strings columns;    // empty for all that the tasks have
  Strings statuses;
  Strings group_keys;  // empty for a row for each task
};

void write_task_table(const Selection& selection, const TableOptions& options, bool json, Output& out);

}  // namespace tu::profile
