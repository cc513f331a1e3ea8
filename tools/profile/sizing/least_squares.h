// Fits weighted least squares. It is the only user of Eigen, which is slow to compile.
#pragma once

#include "sizing/neighbours.h"

namespace tu::profile {

struct LeastSquares {
  std::vector<double> coefficients;
  // Each row has here the value that a fit to all the other rows would give it.
  std::vector<double> left_out;
};

// The rows must all have one length, and may be linearly dependent. Each row's error is multiplied by its weight.
LeastSquares fit_least_squares(const std::vector<Point>& rows, std::span<const double> targets,
                               std::span<const double> weights);

}  // namespace tu::profile
