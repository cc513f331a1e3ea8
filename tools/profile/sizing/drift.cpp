#include "sizing/drift.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace tu::profile {
namespace {

// A smaller change in the logarithm is not worth the runs that would be forgotten.
constexpr double kLeastShift = 0.05;
constexpr double kByChance = 0.002;
constexpr size_t kShortestLevel = 4;
// A slope is clear once it is this many standard errors above zero.
constexpr double kClearSlope = 4;
// A climb is followed to this multiple of the history's length.
constexpr double kHorizon = 1.25;

double quantile(std::span<const double> values, double share) {
  std::vector<double> copy(values.begin(), values.end());
  const auto rank = static_cast<size_t>(share * static_cast<double>(copy.size()));
  const auto at = copy.begin() + static_cast<ptrdiff_t>(std::min(rank, copy.size() - 1));
  std::nth_element(copy.begin(), at, copy.end());
  return *at;
}

// Returns Chernoff's bound on the chance of so many misses.
double chance_of(size_t misses, size_t runs, double risk) {
  const double share = static_cast<double>(misses) / static_cast<double>(runs);
  if (share <= risk) return 1;
  const double of_the_rest = share < 1 ? (1 - share) * std::log((1 - share) / (1 - risk)) : 0;
  return std::exp(-static_cast<double>(runs) * (share * std::log(share / risk) + of_the_rest));
}

// A step and a ramp are rival explanations of a series. Each has the sum of squares that it explains.
struct Step {
  size_t at = 0;
  double explained = 0;
};
struct Ramp {
  double slope = 0;
  double explained = 0;
  double t_squared = 0;
};

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Step fit_step(std::span<const double> values) {
  const double mean = mean_of(values);
  Step best;
  double sum = 0;
  for (size_t before = 1; before < values.size(); ++before) {
    sum += values[before - 1] - mean;
    const double explained =
        sum * sum * static_cast<double>(values.size()) / static_cast<double>(before * (values.size() - before));
    if (explained > best.explained) best = {before, explained};
  }
  return best;
}

Ramp fit_ramp(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = mean_of(values);
  double along = 0;
  double total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    along += (static_cast<double>(i) - (count - 1) / 2) * (values[i] - mean);
    total += (values[i] - mean) * (values[i] - mean);
  }
  const double slope = along / (count * (count * count - 1) / 12);
  const double explained = slope * along;
  return {slope, explained, explained * (count - 2) / std::max(total - explained, 1e-12)};
}

RecentRise find_climb(std::span<const double> scores, double margin, double risk) {
  const Ramp ramp = fit_ramp(scores);
  if (ramp.slope <= 0 || ramp.t_squared < kClearSlope * kClearSlope) return {};
  if (ramp.explained < 0.9 * fit_step(scores).explained) return {};
  std::vector<double> ahead;
  for (size_t i = 0; i < scores.size(); ++i)
    ahead.push_back(scores[i] + ramp.slope * (kHorizon * static_cast<double>(scores.size()) - static_cast<double>(i)));
  const double needed = quantile(ahead, 1 - risk);
  return needed > margin ? RecentRise{scores.size(), needed} : RecentRise();
}

RecentRise find_burst(std::span<const double> scores, double margin, double risk) {
  size_t worst = 0;
  double least_chance = kByChance;
  size_t misses = 0;
  for (size_t runs = 1; runs <= scores.size() / 2; ++runs) {
    if (scores[scores.size() - runs] <= margin + 1e-9) continue;
    const double chance = chance_of(++misses, runs, risk);
    if (chance >= least_chance) continue;
    least_chance = chance;
    worst = runs;
  }
  if (worst == 0) return {};
  const auto latest = scores.last(worst);
  const double rise = quantile(latest.subspan(worst / 2), 0.5) - quantile(latest.first((worst + 1) / 2), 0.5);
  return {worst, std::max(quantile(latest, 1 - risk / 2), margin) + std::max(rise, 0.0)};
}

}  // namespace

size_t start_of_new_level(std::span<const double> errors, size_t fewest) {
  if (errors.size() < 2 * fewest) return 0;
  const auto [split, explained] = fit_step(errors);
  if (explained < fit_ramp(errors).explained) return 0;
  if (split < kShortestLevel || errors.size() - split < fewest) return 0;

  const auto earlier = errors.first(split);
  const auto later = errors.subspan(split);
  const double shift = quantile(later, 0.5) - quantile(earlier, 0.5);
  const bool rose = shift > kLeastShift && quantile(later, 0.1) > quantile(earlier, 0.9);
  // Forgetting larger runs is the dangerous mistake, so a fall must be clearer, and must have lasted.
  const bool fell = shift < -kLeastShift && quantile(later, 0.98) < quantile(earlier, 0.1) &&
                    later.size() >= std::max(2 * fewest, split / 2);
  return rose || fell ? split : 0;
}

RecentRise find_recent_rise(std::span<const double> scores, double margin, double risk) {
  const RecentRise climb = find_climb(scores, margin, risk);
  const RecentRise burst = find_burst(scores, margin, risk);
  return burst.runs == 0 || (climb.runs > 0 && climb.margin > burst.margin) ? climb : burst;
}

}  // namespace tu::profile
