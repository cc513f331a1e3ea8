// --clean: removes what the log's tasks made and no task of the graph makes now, and all that was set aside.
#pragma once

#include "engine/tally.h"
#include "planning/graph_examiner.h"

namespace tu::run {

// Lists the files on stdout as they go. A dry run only lists them. `lists` are the files from which the graph was read.
Tally clean(const GraphExaminer& examiner, const Strings& lists, bool is_a_dry_run);

}  // namespace tu::run
