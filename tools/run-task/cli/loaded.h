// A graph that has been read, from a stream or a list, and the plan for it.
#pragma once

#include "cli/options.h"
#include "sources/sources.h"

namespace tu::run {

using NeedsOf = std::function<Amounts(const Task&)>;
inline Amounts no_needs(const Task& /*task*/) { return {}; }

struct Loaded {
  std::vector<Estimate> estimates;
  TaskGraph graph;
  Choice choice;
};

Loaded load(const Options& options, const NeedsOf& needs_of);
// The one command, after stand-ins for its --dep, which are not wanted.
Loaded load_one(const Options& options);

// Empty without --resume.
History history_of(const Options& options, const TaskGraph& graph);
// Refuses absent inputs, and says what will run again and why.
Plan make_plan(const Options& options, const Loaded& loaded, History history, Remake remake);

void print_tasks(const Options& options);

}  // namespace tu::run
