#include "analysis/change.h"

#include <cmath>
#include <iterator>

#include "analysis/spread.h"

namespace tu::profile {
namespace {

constexpr size_t kFewestToTest = 5;

// The factor is about Student's quantile for one false alarm in 300, which is strict because many kinds are tested.
bool is_within_noise(double difference, double variance, size_t count) {
  return count >= kFewestToTest && std::abs(difference) <= (3 + 10 / static_cast<double>(count)) * std::sqrt(variance);
}

bool is_there_once(const Measured& figures, const std::string& name) {
  const auto [first, last] = figures.equal_range(name);
  return first != last && std::next(first) == last;
}

}  // namespace

std::optional<Change> compare(const Measured& before, const Measured& after, double least) {
  if (before.empty() || after.empty()) return std::nullopt;
  Spread old_values;
  Spread new_values;
  Spread ratios;
  for (const auto& [name, value] : before) {
    if (!is_there_once(before, name) || !is_there_once(after, name)) continue;
    const double later = after.find(name)->second;
    old_values.add(value);
    new_values.add(later);
    ratios.add(std::log(later / value));
  }
  // The t-test takes very uneven growth for noise, but the same tasks do not double their total by chance.
  const bool has_doubled = new_values.mean() >= 2 * old_values.mean() || old_values.mean() >= 2 * new_values.mean();
  bool is_noise =
      !has_doubled && ratios.count() > 1 && is_within_noise(ratios.mean(), ratios.variance_of_mean(), ratios.count());
  if (2 * ratios.count() < std::min(before.size(), after.size())) {
    Spread old_logs;
    Spread new_logs;
    old_values = new_values = {};
    for (const auto& [name, value] : before) {
      old_values.add(value);
      old_logs.add(std::log(value));
    }
    for (const auto& [name, value] : after) {
      new_values.add(value);
      new_logs.add(std::log(value));
    }
    const size_t count = std::min(before.size(), after.size());
    is_noise = count > 1 && is_within_noise(new_logs.mean() - old_logs.mean(),
                                            old_logs.variance_of_mean() + new_logs.variance_of_mean(), count);
  }
  return Change{old_values.mean(), new_values.mean(),
                is_noise || std::abs(new_values.mean() - old_values.mean()) < least};
}

}  // namespace tu::profile
