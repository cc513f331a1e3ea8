#include "sizing/margin.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tu::profile {
namespace {

// A wider margin is preferred if it wastes no more than this multiple of the least waste.
constexpr double kNearlyFree = 1.01;
constexpr double kRounding = 1e-9;

// Estimates from the highest scores how high future ones may be.
class Tail {
 public:
  Tail(std::span<const HeldOutRun> held_out_runs, size_t at_least)
      : length_(std::clamp<size_t>(held_out_runs.size() / 4, 1, 10)) {
    scores_.reserve(held_out_runs.size());
    for (const HeldOutRun& held_out : held_out_runs) scores_.push_back(held_out.score());
    const size_t kept = std::min(scores_.size(), std::max(at_least, length_ + 1));
    const auto end = scores_.begin() + static_cast<ptrdiff_t>(kept);
    std::nth_element(scores_.begin(), end - 1, scores_.end(), std::greater<>());
    std::sort(scores_.begin(), end, std::greater<>());
    for (size_t i = 0; i < length_; ++i) scale_ += (scores_[i] - scores_[length_]) / static_cast<double>(length_);
  }

  double exceeded_by(size_t count) const { return scores_[count]; }
  double beyond(double steps) const { return scores_.front() + steps * scale_; }

  // Returns the chance that a score above all those seen is above `margin` too. The tail is exponential, and is made
  // heavier because its scale is only an estimate.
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

// Returns the margins in ascending order. `expected` is how many may miss, of these runs and the next one.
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

  void add(double request, const HeldOutRun& held_out) {
    request *= 1 + kRounding;
    waste += held_out.weight * (waste_of(request, held_out.used) + 1e-7 * held_out.used);
    reserved += held_out.weight * request;
    misses += request < held_out.used ? 1 : 0;
  }
};

}  // namespace

double waste_of(double request, double used) {
  double lost = 0;
  for (request = std::max(request, used * 1e-9); request < used; request *= 2) lost += request;
  return lost + request - used;
}

Margin cheapest_margin(std::span<const HeldOutRun> held_out_runs, double risk, const Ceiling& ceiling) {
  const auto count = static_cast<double>(held_out_runs.size());
  // The best of many candidates has had some luck, so the misses are kept a standard error below their share.
  const double share = std::min((count + 1) * risk + kRounding, count);
  const double expected = std::max(std::min(share, 1.0), share - std::sqrt(share));
  const Tail tail(held_out_runs, static_cast<size_t>(expected));
  std::vector<double> predictions;
  predictions.reserve(held_out_runs.size());
  for (const HeldOutRun& held_out : held_out_runs) predictions.push_back(held_out.used * factor_of(-held_out.error));
  std::vector<Margin> margins;
  for (const double margin : margins_to_try(tail, expected)) {
    Tally free;
    Tally capped;
    const double usual_factor = factor_of(margin);
    for (size_t i = 0; i < held_out_runs.size(); ++i) {
      const HeldOutRun& held_out = held_out_runs[i];
      const double request =
          predictions[i] * (held_out.spread == 1 ? usual_factor : factor_of(margin * held_out.spread));
      free.add(request, held_out);
      if (ceiling.value > 0)
        capped.add(std::min(request, held_out.used < ceiling.largest ? ceiling.value : ceiling.without_largest),
                   held_out);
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
