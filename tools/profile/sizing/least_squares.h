#pragma once

#include "sizing/neighbours.h"

namespace tu::profile {

struct LeastSquares {
  std::vector<double> coefficients;
  // For each row, what a fit to all the other rows would give.
  std::vector<double> left_out;
};

// `rows` all have one length, and may depend on each other. Each row's error is multiplied by its weight.
LeastSquares fit_least_squares(const std::vector<Point>& rows, std::span<const double> targets,
                               std::span<const double> weights);

}  // namespace tu::profile
