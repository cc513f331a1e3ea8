// The moments at which a run winds down, so as to have ended by its deadline.
#pragma once

#include <algorithm>

#include "model/attempt.h"

namespace tu::run {

class WindDown {
 public:
  enum class Phase { working, ending, killing };

  // Tasks get their --kill-after, unless that is over a tenth of the time that there is.
  explicit WindDown(const Settings& settings) {
    using namespace std::chrono_literals;
    if (!settings.deadline) return;
    const Micros left = std::max(*settings.deadline - since_epoch(), 0us);
    const Micros for_records = std::min<Micros>(1s, left / 20);
    kill_at_ = Clock::now() + left - for_records;
    end_at_ = kill_at_ - std::min(settings.kill_after, left / 10);
  }

  bool allows(std::optional<Micros> time) const {
    return !exists() || Clock::now() + time.value_or(Micros(0)) < end_at_;
  }

  Phase phase() const {
    if (!exists() || Clock::now() < end_at_) return Phase::working;
    return Clock::now() < kill_at_ ? Phase::ending : Phase::killing;
  }

  // Until the next phase; -1 for never.
  int milliseconds_to_wait() const {
    if (!exists() || phase() == Phase::killing) return -1;
    const auto left = (phase() == Phase::working ? end_at_ : kill_at_) - Clock::now();
    return static_cast<int>(
        std::clamp<int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0, INT32_MAX));
  }

 private:
  bool exists() const { return end_at_ != Clock::time_point::max(); }

  Clock::time_point end_at_ = Clock::time_point::max();
  Clock::time_point kill_at_ = Clock::time_point::max();
};

}  // namespace tu::run
