// Groups items into runs, and finds each run's critical path.
//
// A task with others nested in it weighs its own time, when none of them ran, plus the heaviest chain among
// them. So a recipe that only runs a sub-make is seen through, and no time counts twice.
#pragma once

#include "analysis/links.h"

namespace tu::profile {

struct Step {
  Index item;
  int64_t time;  // its own, apart from what is nested in it
};

struct Run {
  Node id = 0;          // 0 for records with none, and for commands that were each a run of their own
  size_t separate = 0;  // how many such commands
  std::vector<Index> outermost;
  size_t nested = 0;
  int64_t start = kUnknown;
  int64_t end = kUnknown;
  int64_t work = 0;    // the time that it would take on one slot
  int64_t pauses = 0;  // between the runs that --latest has joined
  // Imports, and commands that were wrapped one by one, may have waited for each other without saying so.
  bool knows_dependencies = false;
  std::vector<Step> critical_path;  // empty unless it does
  int64_t critical_time = 0;

  int64_t elapsed() const { return start == kUnknown ? kUnknown : end - start - pauses; }
};

// In order of start.
std::vector<Run> find_runs(const History& history, const Links& links);

}  // namespace tu::profile
