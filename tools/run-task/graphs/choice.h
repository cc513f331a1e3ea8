// Which of a graph's tasks --only, --skip and --redo name.
#pragma once

#include "graphs/task_graph.h"

namespace tu::run {

// Each pattern is a task's name, or else a shell pattern of names, or else the path or a pattern of outputs.
struct NamePatterns {
  Strings only;
  Strings skip;
  Strings redo;

  bool empty() const { return only.empty() && skip.empty() && redo.empty(); }
};

// The vectors have an element for each task.
struct Choice {
  std::vector<bool> wanted;
  std::vector<bool> redo;
  std::string unmatched;  // a message about the first pattern that names no task

  // Throws a usage error for that pattern, unless it may yet name a task of a subgraph.
  void refuse_unmatched(const TaskGraph& graph) const;
};

bool is_named_by(const std::string& pattern, std::string_view name);
// The tasks that make the file at `path`, or else the files that it matches as a pattern.
std::vector<Node> makers_of(const FileLinks& files, const std::string& path);
// An --only that names no task selects the makers of the subgraphs that are not known yet, since the task may be in one
// of those.
Choice choose(const TaskGraph& graph, const NamePatterns& patterns);

}  // namespace tu::run
