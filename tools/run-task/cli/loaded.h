// A graph that has been read, from a stream or a list.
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

void print_tasks(const Options& options);

}  // namespace tu::run
