// Finds signs that the latest runs are unlike the earlier ones. Each function takes a figure for every run, oldest
// first.
#pragma once

#include <span>

namespace tu::profile {

// Returns the run at which the errors move to a new level and stay there for at least `fewest` runs, or 0.
size_t start_of_new_level(std::span<const double> errors, size_t fewest);

struct RecentRise {
  size_t runs = 0;    // over how many of the latest runs the scores rose; 0 if they did not
  double margin = 0;  // the margin that should cover the next runs
};
// There is a rise if too many of the latest scores are above the margin, or if the scores climb steadily towards it.
RecentRise find_recent_rise(std::span<const double> scores, double margin, double risk);

}  // namespace tu::profile
