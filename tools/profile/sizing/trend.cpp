#include "sizing/trend.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/spread.h"
#include "sizing/least_squares.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr size_t kRunsForATerm = 5;
constexpr int kRoundsTowardsTheTop = 3;
constexpr double kWeightBelowTheTop = 0.15;

}  // namespace

double Axis::stretched(double value) const {
  return least > 0 ? std::log(std::max(value, least * 1e-9)) : std::asinh(value);
}

Axes measure_axes(std::span<const Observation> observations) {
  Axes axes;
  for (size_t i = 0; i < observations.front().numerics.size(); ++i) {
    std::vector<double> values;
    values.reserve(observations.size());
    for (const Observation& each : observations) values.push_back(each.numerics[i]);
    Axis axis{std::ranges::min(values), std::ranges::max(values)};
    Spread stretched;
    for (const double value : values) stretched.add(axis.stretched(value));
    axis.mean = stretched.mean();
    axis.deviation = stretched.variance() > 1e-20 ? std::sqrt(stretched.variance()) : 1;
    axes.push_back(axis);
  }
  return axes;
}

// The terms are a constant and each variable. Degree 2 adds their products in pairs, and degree 3 their cubes.
Point Trend::terms(const Point& numerics) const {
  Point row{1};
  const size_t count = shape_.degree > 0 ? axes_.size() : 0;
  for (size_t i = 0; i < count; ++i) {
    row.push_back(shape_.in_logs ? axes_[i].scaled(numerics[i])
                                 : numerics[i] / std::max({axes_[i].most, -axes_[i].least, 1e-300}));
  }
  for (size_t i = 1; shape_.degree >= 2 && i <= count; ++i) {
    for (size_t j = i; j <= count; ++j) row.push_back(row[i] * row[j]);
  }
  for (size_t i = 1; shape_.degree >= 3 && i <= count; ++i) row.push_back(row[i] * row[i] * row[i]);
  return row;
}

void Trend::solve(const Observations& observations, const std::vector<Point>& rows, std::span<const double> weights) {
  std::vector<double> targets;
  targets.reserve(rows.size());
  for (const Observation& each : observations) targets.push_back(shape_.in_logs ? std::log(each.used) : each.used);
  LeastSquares fit = fit_least_squares(rows, targets, weights);
  coefficients_ = std::move(fit.coefficients);
  errors_.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    errors_[i] =
        shape_.in_logs ? targets[i] - fit.left_out[i] : std::log(targets[i] / std::max(fit.left_out[i], floor_));
  }
}

std::optional<Trend> Trend::fit(const Observations& observations, const Axes& axes, Shape shape) {
  Trend trend;
  trend.axes_ = axes;
  trend.shape_ = shape;
  trend.floor_ = std::ranges::min_element(observations, {}, &Observation::used)->used / 2;
  const size_t needed = kRunsForATerm * trend.terms(observations[0].numerics).size();
  if (shape.degree > 0 && (axes.empty() || observations.size() < needed)) return std::nullopt;

  std::vector<Point> rows;
  std::vector<double> weights;
  for (const Observation& each : observations) {
    rows.push_back(trend.terms(each.numerics));
    // Without logarithms, dividing by the use makes the errors relative. That favours the runs that used least, so a
    // fit along the top does without it.
    weights.push_back(shape.in_logs || shape.along_the_top ? 1 : 1 / each.used);
  }
  trend.solve(observations, rows, weights);
  for (int round = 0; shape.along_the_top && round < kRoundsTowardsTheTop; ++round) {
    for (size_t i = 0; i < rows.size(); ++i) weights[i] = trend.errors_[i] > 0 ? 1 : kWeightBelowTheTop;
    trend.solve(observations, rows, weights);
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  return std::ranges::all_of(trend.errors_, is_finite) ? std::optional(std::move(trend)) : std::nullopt;
}

double Trend::at(const Point& numerics) const {
  const Point row = terms(numerics);
  const double value = std::inner_product(row.begin(), row.end(), coefficients_.begin(), 0.0);
  return shape_.in_logs ? value : std::log(std::max(value, floor_));
}

std::string Trend::describe(std::string_view numerics) const {
  if (shape_.degree == 0) return "a constant";
  const char* curve = shape_.degree == 1 ? "a line" : shape_.degree == 2 ? "a quadratic" : "a cubic";
  const std::string text = !shape_.in_logs      ? sformat("{} in {}", curve, numerics)
                           : shape_.degree == 1 ? sformat("a power of {}", numerics)
                                                : sformat("{} in the logarithm of {}", curve, numerics);
  return shape_.along_the_top ? text + " through the larger runs" : text;
}

}  // namespace tu::profile
