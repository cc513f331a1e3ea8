#include "sizing/model.h"

#include <algorithm>
#include <cmath>

#include "error/error.h"
#include "sys/ids.h"
#include "sys/parallel.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr size_t kMostNumerics = 4;

// Returns the numerics that most runs have and that vary, in order of their correlation with use. If none varies, all
// are kept, so that a new value of one is noticed.
Strings predictive_numerics(const Uses& uses) {
  struct Sums {
    double count = 0, x = 0, y = 0, xx = 0, xy = 0;
  };
  std::map<std::string, Sums> sums;
  for (const Use* use : uses) {
    for (const auto& [name, value] : use->numerics) {
      Sums& sum = sums[name];
      const double x = value > 0 ? std::log(value) : std::asinh(value);
      const double y = std::log(use->used);
      sum = {sum.count + 1, sum.x + x, sum.y + y, sum.xx + x * x, sum.xy + x * y};
    }
  }
  std::vector<std::pair<float, std::string>> ranked;
  for (const auto& [name, sum] : sums) {
    const double variance = sum.xx / sum.count - sum.x * sum.x / sum.count / sum.count;
    const double covariance = sum.xy / sum.count - sum.x * sum.y / sum.count / sum.count;
    if (sum.count > 0.8 * static_cast<double>(uses.size()))
      ranked.emplace_back(variance > 1e-9 ? -std::abs(covariance) / std::sqrt(variance) : 1, name);
  }
  std::ranges::sort(ranked);
  Strings names;
  for (const auto& [weakness, name] : ranked) {
    if (names.size() < kMostNumerics && (weakness <= 0 || ranked.front().first > 0)) names.push_back(name);
  }
  return names;
}

std::optional<Point> point_of(const NumberMap& numerics, const Strings& names) {
  Point point;
  for (const std::string& name : names) {
    const double* value = lookup(numerics, name);
    if (value == nullptr) return std::nullopt;
    point.push_back(*value);
  }
  return point;
}

}  // namespace

Model::Model(const Uses& uses, double risk) : numerics_(predictive_numerics(uses)) {
  std::vector<Observation> known;
  std::vector<Observation> at_least;
  for (const Use* use : uses) {
    auto point = point_of(use->numerics, numerics_);
    if (!point) continue;
    (use->at_least ? at_least : known).push_back({std::move(*point), use->used, use->weight, use->start});
  }
  lower_bounds_ = at_least.size();
  runs_ = known.size() + at_least.size();
  for (const Observation& failed : at_least)
    unmet_lower_bounds_[failed.numerics] = std::max(unmet_lower_bounds_[failed.numerics], failed.used);
  for (const Observation& success : unmet_lower_bounds_.empty() ? std::vector<Observation>() : known) {
    const auto failed = unmet_lower_bounds_.find(success.numerics);
    if (failed != unmet_lower_bounds_.end() && success.used >= failed->second) unmet_lower_bounds_.erase(failed);
  }
  // A lower bound below the expected use says nothing, and must not pull the model down.
  if (!known.empty()) bound_.emplace(known, risk);
  const size_t complete = known.size();
  for (Observation& failed : at_least) {
    failed.used *= kBeyondLowerBound;
    if (!bound_ || failed.used > bound_->typical(failed.numerics)) known.push_back(std::move(failed));
  }
  if (known.size() > complete) bound_.emplace(std::move(known), risk);
}

double Model::bound_for(const NumberMap& numerics, Strings* warnings) const {
  Point point;
  for (size_t i = 0; i < numerics_.size(); ++i) {
    const auto [least, most] = bound_->range(i);
    const double* value = lookup(numerics, numerics_[i]);
    if (value == nullptr && bound_->is_calibrated() && bound_->uses_numerics())
      throw data_error(sformat("the numeric {} is missing; give it with --numeric", quote(numerics_[i])));
    point.push_back(value != nullptr ? *value : most);
    if (warnings == nullptr) continue;
    if (value == nullptr && !bound_->is_calibrated())
      warnings->push_back(sformat("{} is unknown without {}, so the largest seen, {:g}, is taken", quote(numerics_[i]),
                                  numerics_[i] == "input_bytes" ? "--input" : "--numeric", most));
    if (point[i] < least || point[i] > most)
      warnings->push_back(sformat("{} is beyond the range seen, {:g} to {:g}", quote(numerics_[i]), least, most));
  }
  if (const size_t runs = bound_->recent_rise(point).runs; runs > 0 && warnings != nullptr)
    warnings->push_back(sformat("use has risen over the latest {}, and the margin is widened", counted(runs, "run")));
  const auto failed = unmet_lower_bounds_.find(point);
  return std::max(bound_->at(point), failed != unmet_lower_bounds_.end() ? failed->second * kBeyondLowerBound : 0);
}

std::optional<double> Model::estimate_for(const NumberMap& numerics) const {
  const auto point = point_of(numerics, numerics_);
  if (!point) return bound_->uses_numerics() ? std::nullopt : std::optional(bound_for(numerics));
  return bound_->is_calibrated() ? bound_->at(*point) : bound_->typical(*point);
}

bool Model::applies_to(const Use& use) const { return point_of(use.numerics, numerics_).has_value(); }

std::string Model::describe() const { return bound_->describe(join(numerics_, " and ")); }

std::vector<Residual> residuals_of(const Uses& uses) {
  const Strings numerics = predictive_numerics(uses);
  Observations observations;
  std::vector<Residual> residuals;
  for (const Use* use : uses) {
    auto point = point_of(use->numerics, numerics);
    if (!point) continue;
    observations.push_back({std::move(*point), use->needed()});
    residuals.push_back({use, std::log(use->needed())});
  }
  if (observations.empty()) return residuals;
  const Axes axes = measure_axes(observations);
  std::optional<Trend> trend;
  for (int degree = 2; !trend && degree > 0; --degree) trend = Trend::fit(observations, axes, {degree});
  for (size_t i = 0; trend && i < residuals.size(); ++i) residuals[i].error -= trend->at(observations[i].numerics);
  return residuals;
}

std::optional<Validation> cross_validate(const Uses& uses, double risk, int64_t since) {
  constexpr unsigned kFolds = 5;
  // Runs are dealt to the folds by a hash of their content, so that the order of the history does not matter.
  std::vector<std::pair<uint64_t, const Use*>> dealt;
  for (const Use* use : uses) {
    if (use->start < since) continue;
    std::string content = sformat("{} {} {} {}", use->used, use->requested.value_or(0), use->start, use->weight);
    for (const auto& [name, value] : use->numerics) content += sformat(" {}", value);
    dealt.emplace_back(hash_bytes(content), use);
  }
  if (dealt.size() < kFolds) return std::nullopt;
  std::ranges::sort(dealt, {}, [](const auto& entry) { return entry.first; });
  dealt.resize(std::min(dealt.size(), std::max<size_t>(10'000, 20 * runs_needed(risk))));

  std::vector<std::optional<double>> bounds(dealt.size());
  run_in_parallel(kFolds, [&](unsigned fold) {
    Uses rest;
    for (size_t i = 0; i < dealt.size(); ++i) {
      if (i % kFolds != fold) rest.push_back(dealt[i].second);
    }
    const Model model(rest, risk);
    for (size_t i = fold; i < dealt.size(); i += kFolds) {
      if (model.applies_to(*dealt[i].second)) bounds[i] = model.bound_for(dealt[i].second->numerics) * (1 + 1e-9);
    }
  });

  double tried = 0, missed = 0, asked = 0, used = 0, asked_instead = 0, asked_then = 0;
  for (size_t i = 0; i < dealt.size(); ++i) {
    const Use& use = *dealt[i].second;
    if (!bounds[i]) continue;
    ++tried;
    missed += use.used > *bounds[i] ? 1 : 0;
    asked += *bounds[i];
    used += use.used;
    asked_instead += use.requested ? *bounds[i] : 0;
    asked_then += use.requested.value_or(0);
  }
  if (tried == 0) return std::nullopt;
  return Validation{missed / tried, asked / used,
                    asked_then > 0 ? std::optional(1 - asked_instead / asked_then) : std::nullopt};
}

}  // namespace tu::profile
