#include "sizing/margin.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tu::profile {
namespace {

// A wider margin is taken if it wastes no more than this, beside the cheapest.
constexpr double kNearlyFree = 1.01;
constexpr double kRounding = 1e-9;

// What the highest scores say of those still to come.
class Tail {
 public:
  Tail(std::span<const Trial> trials, size_t at_least) : length_(std::clamp<size_t>(trials.size() / 4, 1, 10)) {
    scores_.reserve(trials.size());
    for (const Trial& trial : trials) scores_.push_back(trial.score());
    const size_t kept = std::min(scores_.size(), std::max(at_least, length_ + 1));
    const auto end = scores_.begin() + static_cast<ptrdiff_t>(kept);
    std::nth_element(scores_.begin(), end - 1, scores_.end(), std::greater<>());
    std::sort(scores_.begin(), end, std::greater<>());
    for (size_t i = 0; i < length_; ++i) scale_ += (scores_[i] - scores_[length_]) / static_cast<double>(length_);
  }

  double exceeded_by(size_t count) const { return scores_[count]; }
  double beyond(double steps) const { return scores_.front() + steps * scale_; }

  // Of a score above all those seen, the chance that it is above `margin` too: an exponential tail, made heavier
  // because its scale is only an estimate.
  double chance_above(double margin) const {
    if (scale_ <= kRounding) return 0;
    const auto length = static_cast<double>(length_);
    return std::pow(1 + std::max(margin - scores_.front(), 0.0) / (length * scale_), -length);
  }

 private:
  std::vector<double> scores_;  // the highest first
  size_t length_;
  double scale_ = 0;
};

// Ascending. `expected` is how many of these runs and one more may miss.
std::vector<double> margins_to_try(const Tail& tail, double expected) {
  std::vector<double> margins;
  for (auto misses = static_cast<size_t>(expected); misses > 0; misses = misses * 2 / 3)
    margins.push_back(tail.exceeded_by(misses - 1));
  const double least = std::max(-std::log(expected), 0.0);
  if (margins.empty()) margins.push_back(tail.beyond(least));
  for (const double steps : {0.5, 1.0, 2.0, 3.5, 6.0}) margins.push_back(tail.beyond(least + steps));
  margins.erase(std::unique(margins.begin(), margins.end()), margins.end());
  return margins;
}

double factor_of(double logarithm) { return std::exp(std::clamp(logarithm, -200.0, 200.0)); }

struct Tally {
  double waste = 0;
  double reserved = 0;
  double misses = 0;

  void add(double request, const Trial& trial) {
    request *= 1 + kRounding;
    waste += trial.weight * (waste_of(request, trial.used) + 1e-7 * trial.used);
    reserved += trial.weight * request;
    misses += request < trial.used ? 1 : 0;
  }
};

}  // namespace

double waste_of(double request, double used) {
  double lost = 0;
  for (request = std::max(request, used * 1e-9); request < used; request *= 2) lost += request;
  return lost + request - used;
}

Margin cheapest_margin(std::span<const Trial> trials, double risk, const Ceiling& ceiling) {
  const auto count = static_cast<double>(trials.size());
  // The best of many candidates has had some luck, so the misses are kept a standard error below their share.
  const double share = std::min((count + 1) * risk + kRounding, count);
  const double expected = std::max(std::min(share, 1.0), share - std::sqrt(share));
  const Tail tail(trials, static_cast<size_t>(expected));
  std::vector<double> predictions;
  predictions.reserve(trials.size());
  for (const Trial& trial : trials) predictions.push_back(trial.used * factor_of(-trial.error));
  std::vector<Margin> margins;
  for (const double margin : margins_to_try(tail, expected)) {
    Tally free;
    Tally capped;
    const double usual_factor = factor_of(margin);
    for (size_t i = 0; i < trials.size(); ++i) {
      const Trial& trial = trials[i];
      const double request = predictions[i] * (trial.spread == 1 ? usual_factor : factor_of(margin * trial.spread));
      free.add(request, trial);
      if (ceiling.value > 0)
        capped.add(std::min(request, trial.used < ceiling.largest ? ceiling.value : ceiling.without_largest), trial);
    }
    // One more run may come that is worse than all these. It loses its attempt, and about as much again in the next.
    const double surprise = 2 * tail.chance_above(margin) / count;
    free.waste += surprise * free.reserved;
    capped.waste += surprise * capped.reserved;
    const bool cap = ceiling.value > 0 && capped.misses + 1 <= expected && capped.waste * kNearlyFree < free.waste;
    margins.push_back({margin, cap ? capped.waste : free.waste, cap});
  }
  const double least = std::ranges::min(margins, {}, &Margin::waste).waste;
  Margin widest = *std::find_if(margins.rbegin(), margins.rend(),
                                [least](const Margin& each) { return !(each.waste > least * kNearlyFree); });
  widest.waste = least;
  return widest;
}

}  // namespace tu::profile
