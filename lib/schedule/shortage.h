// What keeps ready tasks from starting, and what has kept each of them longest.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "text/units.h"

namespace tu {

// Bit i of a set of shortages stands for the i-th.
constexpr std::array<std::string_view, 4> kShortageNames{"slot", "cpus", "mem", "gpus"};
constexpr int kLacksSlot = 1;
constexpr int kLacksCpus = 2;
constexpr int kLacksMem = 4;
constexpr int kLacksGpus = 8;

class ShortageClock {
 public:
  // Notes the shortages that hold from now on.
  void note(int shortages, Clock::time_point now) {
    if (marks_.empty() || marks_.back().shortages != shortages) marks_.push_back({now, shortages, totals_at(now)});
  }

  // Returns the name of the `relevant` shortage that has lasted longest between then and now. Of equals it is the last,
  // and it is empty if there was none.
  std::string_view longest(int relevant, Clock::time_point then, Clock::time_point now) const {
    const Totals before = totals_at(then);
    const Totals after = totals_at(now);
    std::string_view name;
    Clock::duration most{};
    for (size_t i = 0; i < kShortageNames.size(); ++i) {
      if ((relevant >> i & 1) == 0 || after[i] == before[i] || after[i] - before[i] < most) continue;
      most = after[i] - before[i];
      name = kShortageNames[i];
    }
    return name;
  }

 private:
  using Totals = std::array<Clock::duration, kShortageNames.size()>;
  struct Mark {
    Clock::time_point time;
    int shortages;
    Totals totals;  // until then
  };

  Totals totals_at(Clock::time_point time) const {
    const auto next = std::ranges::upper_bound(marks_, time, {}, &Mark::time);
    if (next == marks_.begin()) return {};
    Totals totals = next[-1].totals;
    for (size_t i = 0; i < totals.size(); ++i) {
      if ((next[-1].shortages >> i & 1) != 0) totals[i] += time - next[-1].time;
    }
    return totals;
  }

  std::vector<Mark> marks_;
};

}  // namespace tu
