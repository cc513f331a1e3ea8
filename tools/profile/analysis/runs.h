// Groups items into runs, and finds each run's critical path.
//
// A task with others nested in it counts for the time when none of them ran, plus the longest chain among them. So the
// path leads through a recipe that only runs a sub-make, and no time counts twice.
#pragma once

#include "analysis/links.h"

namespace tu::profile {

struct PathStep {
  Index item;
  int64_t time;  // the item's time, without that of the items nested in it
};

struct Run {
  Node id = 0;          // 0 for records with none, and for commands that were each a run of their own
  size_t separate = 0;  // how many commands that were each a run of their own are pooled here
  std::vector<Index> outermost;
  size_t nested = 0;
  int64_t start = kUnknown;
  int64_t end = kUnknown;
  int64_t work = 0;    // the time that it would take on one slot
  int64_t pauses = 0;  // between the runs that --latest has joined
  // Imports, and commands that were wrapped one by one, may have waited for each other without saying so.
  bool knows_dependencies = false;
  std::vector<PathStep> critical_path;  // empty unless the dependencies are known
  int64_t critical_time = 0;

  int64_t elapsed() const { return start == kUnknown ? kUnknown : end - start - pauses; }
};

// Returns the runs in order of start.
std::vector<Run> find_runs(const History& history, const Links& links);

}  // namespace tu::profile
