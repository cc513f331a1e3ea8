// From uses to bounds: which numerics matter, and how well it does on runs it has not seen.
#pragma once

#include <map>

#include "sizing/bound.h"
#include "sizing/experience.h"

namespace tu::profile {

class Model {
 public:
  // `uses` is not empty.
  Model(const Uses& uses, double risk);

  // Throws a data error that names a missing numeric. Notes in `doubts` why the risk may not hold.
  double bound_for(const NumberMap& numerics, Strings* doubts = nullptr) const;
  // The bound, but with no padding where the runs are few. Nothing if a numeric that it needs is missing.
  std::optional<double> estimate_for(const NumberMap& numerics) const;
  // Whether the use has all of the model's numerics.
  bool applies_to(const Use& use) const;

  size_t runs() const { return runs_; }
  size_t lower_bounds() const { return lower_bounds_; }
  bool is_calibrated() const { return bound_->is_calibrated(); }
  // The most telling first.
  const Strings& numerics() const { return numerics_; }
  std::string describe() const;
  const Bound& bound() const { return *bound_; }

 private:
  Strings numerics_;
  std::optional<Bound> bound_;
  std::map<Point, double> unmet_;  // inputs that ran out and have not succeeded with more since
  size_t lower_bounds_ = 0;
  size_t runs_ = 0;
};

// How far a use lies above a plain trend in the numerics, as a logarithm.
struct Residual {
  const Use* use;
  double error;
};
// The residuals of the uses that have those numerics.
std::vector<Residual> residuals_of(const Uses& uses);

// Five-fold. Nothing if there are too few runs to hold any out. Runs that started before `since` do not count.
struct Validation {
  double miss_rate = 0;
  double request_over_use = 0;
  std::optional<double> saved;  // as a share of the requests that were made
};
std::optional<Validation> cross_validate(const Uses& uses, double risk, int64_t since = 0);

}  // namespace tu::profile
