// Turns uses into a bound: it picks the numerics that matter, and tests the bound on runs that it has not seen.
#pragma once

#include <map>

#include "sizing/bound.h"
#include "sizing/usage_history.h"

namespace tu::profile {

class Model {
 public:
  // `uses` must not be empty.
  Model(const Uses& uses, double risk);

  // Throws a data error that names a missing numeric. Adds to `warnings` the reasons why the risk may not hold.
  double bound_for(const NumberMap& numerics, Strings* warnings = nullptr) const;
  // Returns the bound, but with no padding where the runs are few. Returns nothing if a numeric that it needs is
  // missing.
  std::optional<double> estimate_for(const NumberMap& numerics) const;
  // Whether the use has all of the model's numerics.
  bool applies_to(const Use& use) const;

  size_t runs() const { return runs_; }
  size_t lower_bounds() const { return lower_bounds_; }
  bool is_calibrated() const { return bound_->is_calibrated(); }
  // The numeric that predicts best comes first.
  const Strings& numerics() const { return numerics_; }
  std::string describe() const;
  const Bound& bound() const { return *bound_; }

 private:
  Strings numerics_;
  std::optional<Bound> bound_;
  std::map<Point, double>
      unmet_lower_bounds_;  // Runs with these numerics ran out at this amount, and none has succeeded with more.
  size_t lower_bounds_ = 0;
  size_t runs_ = 0;
};

// A residual is the logarithm of how far a use lies above a plain trend in the numerics.
struct Residual {
  const Use* use;
  double error;
};
// Uses that lack one of the trend's numerics get no residual.
std::vector<Residual> residuals_of(const Uses& uses);

struct Validation {
  double miss_rate = 0;
  double request_over_use = 0;
  std::optional<double> saved;  // as a share of the requests that were made
};
// Cross-validates in five folds, without the runs that started before `since`. Returns nothing if the runs are too few.
std::optional<Validation> cross_validate(const Uses& uses, double risk, int64_t since = 0);

}  // namespace tu::profile
