// Plays a recorded run again through run-task's own scheduler, on an invented clock.
#pragma once

#include "analysis/runs.h"
#include "schedule/dependencies.h"

namespace tu::profile {

// A resumed run has only part of the graph, so this is the fullest, and of those the latest.
const Run& fullest_run(const std::vector<Run>& runs);

struct Played {
  Amounts peak;
  Micros time{};
};

// Each of the run's outermost attempts is a task, in their order.
struct Replay {
  Adjacency successors;
  std::vector<Estimate> estimates;  // what the scheduler is told: one slot each, and the request
  std::vector<Micros> times;        // what they take

  Replay(const History& history, const Links& links, const Run& run);
  // A task that needs more than there is takes all of it.
  Played play(const Amounts& capacity) const;
};

constexpr Amounts kBoundless{kLargestAmount, kLargestAmount, kLargestAmount, 4 * kLargestAmount};

}  // namespace tu::profile
