// Decides whether a figure has really changed between two sets of tasks, or differs only by noise.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace tu::profile {

// Maps each task's name to its figure, which is positive.
using Measured = std::multimap<std::string, double>;

struct Change {
  double before = 0;  // These two are means.
  double after = 0;
  bool is_noise = false;

  double growth() const { return after / before - 1; }
};

// Where most tasks are in both sets, each is compared with itself, so that new tasks of another size change nothing. A
// change is noise if it is under `least`, or if there are enough tasks and a t-test on the logarithms says so.
std::optional<Change> compare(const Measured& before, const Measured& after, double least);

}  // namespace tu::profile
