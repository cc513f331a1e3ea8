// Files that lie among a graph's outputs and are none of them: the results of a dropped sample, or a tool's scratch
// files. A run from scratch would not have them, so they must not reach the tasks that gather.
#pragma once

#include "sources/choice.h"
#include "sources/graph_examiner.h"

namespace tu::run {

// Sets aside what tasks that are no longer in the graph made in the directories that wanted tasks read.
// A dry run only says so, and returns why those tasks would then run.
std::map<Node, Why> clear_input_directories(const GraphExaminer& examiner, const Choice& choice, bool is_a_dry_run);

// Names the files that a pattern leaves out because it stands for outputs, unless the log knows them or an earlier
// run has named them.
void mention_what_patterns_leave_out(const GraphExaminer& examiner, const Choice& choice, bool is_a_dry_run);

}  // namespace tu::run
