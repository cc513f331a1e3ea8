// Whether a figure has changed between two sets of tasks, or only varies.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace tu::profile {

// A positive figure for each task.
using Measured = std::multimap<std::string, double>;

struct Change {
  double before = 0;  // means
  double after = 0;
  bool is_noise = false;

  double growth() const { return after / before - 1; }
};

// Tasks are compared with themselves where most are in both sets, so that new ones of another size change nothing.
// With many, a t-test on the logarithms tells noise; and so is any difference under `least`.
std::optional<Change> compare(const Measured& before, const Measured& after, double least);

}  // namespace tu::profile
