// Plays a recorded run again through run-task's own scheduler, on a simulated clock.
#pragma once

#include "analysis/runs.h"
#include "schedule/dependencies.h"

namespace tu::profile {

// A resumed run has only part of the graph, so the run with the most tasks is the one to study. Ties go to the latest.
const Run& run_with_most_tasks(const std::vector<Run>& runs);

struct ReplayResult {
  Amounts peak;
  Micros time{};
};

// The replay has one task for each of Run::outermost, in the same order.
struct Replay {
  Adjacency successors;
  std::vector<Estimate> estimates;  // The scheduler sees these: one slot and the request of each task.
  std::vector<Micros> times;        // how long each task really takes

  Replay(const History& history, const Links& links, const Run& run);
  // A task that needs more than the capacity takes all of it.
  ReplayResult play(const Amounts& capacity) const;
};

constexpr Amounts kUnlimited{kLargestAmount, kLargestAmount, kLargestAmount, 4 * kLargestAmount};

}  // namespace tu::profile
