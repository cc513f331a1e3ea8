// The mean and the variance of a series of numbers, by Welford's method, which keeps the mean of equal values exact.
#pragma once

#include <cstddef>

namespace tu::profile {

class Spread {
 public:
  void add(double value) {
    const double step = value - mean_;
    mean_ += step / static_cast<double>(++count_);
    squares_ += step * (value - mean_);
  }

  size_t count() const { return count_; }
  double mean() const { return mean_; }
  double variance() const { return squares_ / static_cast<double>(count_); }
  // These two estimates need at least two values.
  double sample_variance() const { return squares_ / static_cast<double>(count_ - 1); }
  double variance_of_mean() const { return sample_variance() / static_cast<double>(count_); }

 private:
  size_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace tu::profile
