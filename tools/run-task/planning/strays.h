// Files that lie among a graph's outputs and are none of them: the results of a dropped sample, or a tool's scratch
// files. A run from scratch would not have them, so they must not reach the tasks that gather.
#pragma once

#include "planning/graph_examiner.h"

namespace tu::run {

// What a task that is no longer in the graph made, where other tasks would read it.
struct Stray {
  std::string key;
  std::string input;  // a directory or a pattern
  std::string place;  // the directory that it must leave, or else its own key
  std::vector<Node> readers;

  std::string problem() const;
  // Moves the stray out of the way, and tells the user where it is.
  void set_aside() const;
};

// Looks for strays among the inputs of the tasks for which `is_asked` is true.
std::vector<Stray> find_strays(const GraphExaminer& examiner, const std::vector<bool>& is_asked);

// After a subgraph with no tasks, a pattern is matched on the disk, and only a log can tell the results of an earlier
// subgraph from raw data. With no log, this returns the path of the first such match.
std::optional<std::string> find_possible_stray(const GraphExaminer& examiner, Node reader);

// Names the files that a pattern leaves out because it stands for outputs, unless the log knows them or an earlier
// run has named them.
void mention_what_patterns_leave_out(const GraphExaminer& examiner, const std::vector<bool>& is_asked,
                                     bool is_a_dry_run);

}  // namespace tu::run
