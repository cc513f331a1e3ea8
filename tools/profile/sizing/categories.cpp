#include "sizing/categories.h"

#include <algorithm>
#include <cmath>

#include "sizing/model.h"

namespace tu::profile {
namespace {

constexpr size_t kMostKeys = 4;
// Differences of a few per cent are not worth the runs that a split would take from each model.
constexpr double kNegligibleError = 0.03;
constexpr double kLeastShift = 0.1;

// A split puts the runs into groups that agree in some categories.
struct Split {
  std::vector<size_t> group_of;
  size_t groups = 1;
  std::vector<double> levels;  // each group's mean error
  double squares = 0;          // the sum of the squared errors around those means
};

void measure(Split& split, const std::vector<Residual>& residuals) {
  split.levels.resize(split.groups);
  std::vector<double> counts(split.groups);
  for (size_t i = 0; i < residuals.size(); ++i) {
    double& level = split.levels[split.group_of[i]];
    level += (residuals[i].error - level) / ++counts[split.group_of[i]];
  }
  for (size_t i = 0; i < residuals.size(); ++i) {
    const double error = residuals[i].error - split.levels[split.group_of[i]];
    split.squares += error * error + kNegligibleError * kNegligibleError;
  }
}

Split split_further(const Split& before, const std::string& key, const std::vector<Residual>& residuals) {
  std::map<std::pair<size_t, std::string_view>, size_t> numbers;
  Split split;
  for (size_t i = 0; i < residuals.size(); ++i) {
    const std::string* value = lookup(*residuals[i].use->categories, key);
    const std::string_view text = value != nullptr ? std::string_view(*value) : "";
    split.group_of.push_back(numbers.try_emplace({before.group_of[i], text}, numbers.size()).first->second);
  }
  split.groups = numbers.size();
  measure(split, residuals);
  return split;
}

// The gain is positive if the split is better. Each further group must pay for itself, as in Schwarz's criterion, and
// only runs that share a group with others are evidence.
double gain_of(const Split& split, const Split& before) {
  const auto runs = static_cast<double>(split.group_of.size());
  const auto groups = static_cast<double>(split.groups);
  double shift = 0;
  for (size_t i = 0; i < split.group_of.size(); ++i)
    shift = std::max(shift, std::abs(split.levels[split.group_of[i]] - before.levels[before.group_of[i]]));
  if (2 * groups > runs || shift < kLeastShift) return 0;
  constexpr double kCostOfTrying = 4;
  return (runs - groups) * std::log(before.squares / split.squares) -
         (groups - static_cast<double>(before.groups)) * std::log(runs) - kCostOfTrying;
}

}  // namespace

std::set<std::string> predictive_categories(const Uses& uses) {
  std::set<const StringMap*> combinations;
  for (const Use* use : uses) combinations.insert(use->categories);
  if (combinations.size() < 2) return {};
  std::set<std::string> candidates;
  for (const StringMap* categories : combinations) {
    for (const auto& [key, value] : *categories) candidates.insert(key);
  }
  const std::vector<Residual> residuals = residuals_of(uses);
  Split chosen{std::vector<size_t>(residuals.size())};
  measure(chosen, residuals);
  std::set<std::string> keys;
  while (keys.size() < kMostKeys) {
    std::pair<std::string, Split> best;
    double most = 0;
    for (const std::string& key : candidates) {
      Split split = split_further(chosen, key, residuals);
      if (const double gain = gain_of(split, chosen); gain > most) {
        most = gain;
        best = {key, std::move(split)};
      }
    }
    if (most == 0) break;
    keys.insert(candidates.extract(best.first));
    chosen = std::move(best.second);
  }
  return keys;
}

std::set<std::string> constant_categories(const Uses& uses) {
  std::set<std::string> keys;
  for (const auto& category : uses.empty() ? StringMap() : *uses.front()->categories) {
    const auto has_it = [&category](const Use* use) { return std::ranges::count(*use->categories, category) > 0; };
    if (std::ranges::all_of(uses, has_it)) keys.insert(category.first);
  }
  return keys;
}

}  // namespace tu::profile
