// A row for each task, with its parameters and results.
#pragma once

#include "io/output.h"
#include "selection.h"

namespace tu::profile {

struct TableOptions {
  Strings sort_keys;  // a leading minus reverses one
  Strings columns;    // empty for all that the tasks have
  Strings statuses;
};

void write_task_table(const Selection& selection, const TableOptions& options, bool json, Output& out);

}  // namespace tu::profile
