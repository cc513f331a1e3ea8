// Fits the logarithm of use as a smooth function of some numerics, and gives each run's error when it is left out.
#pragma once

#include <optional>
#include <string>

#include "sizing/neighbours.h"

namespace tu::profile {

struct Observation {
  Point numerics;
  double used;        // positive
  double weight = 1;  // the cost of reserving one unit: for memory, how long it was held
  int64_t start = 0;  // 0 if unknown
};
using Observations = std::vector<Observation>;

// An axis describes the values that one numeric has had.
struct Axis {
  double least;
  double most;
  double mean = 0;  // The mean and the deviation are those of the stretched values.
  double deviation = 1;

  double stretched(double value) const;
  double scaled(double value) const { return (stretched(value) - mean) / deviation; }
};
using Axes = std::vector<Axis>;
Axes measure_axes(std::span<const Observation> observations);

struct Shape {
  int degree = 0;
  bool in_logs = true;
  bool along_the_top = false;  // The fit follows the larger runs, so that runs which ended early do not bend it.
};

class Trend {
 public:
  // Returns nothing if there are too few runs for the shape's terms.
  static std::optional<Trend> fit(const Observations& observations, const Axes& axes, Shape shape);

  double at(const Point& numerics) const;
  const Shape& shape() const { return shape_; }
  const std::vector<double>& errors() const { return errors_; }
  std::string describe(std::string_view numerics) const;

 private:
  Point terms(const Point& numerics) const;
  void solve(const Observations& observations, const std::vector<Point>& rows, std::span<const double> weights);

  Axes axes_;
  Shape shape_;
  double floor_ = 0;
  std::vector<double> coefficients_;
  std::vector<double> errors_;
};

}  // namespace tu::profile
