// Signs that the latest runs are unlike the earlier ones. Each takes a figure for every run, oldest first.
#pragma once

#include <span>

namespace tu::profile {

// Where the errors move to a new level and stay there for at least `fewest` runs; 0 if they never do.
size_t start_of_new_level(std::span<const double> errors, size_t fewest);

struct RecentRise {
  size_t runs = 0;    // the latest, over which the scores rose; 0 if all is well
  double margin = 0;  // that should cover the next runs
};
// Whether too many of the latest scores are above the margin, or they are climbing steadily and soon will be.
RecentRise find_recent_rise(std::span<const double> scores, double margin, double risk);

}  // namespace tu::profile
