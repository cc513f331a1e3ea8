// What a set of items used over time: how many ran and waited, their memory, and their CPUs.
#pragma once

#include <map>

#include "history/history.h"

namespace tu::profile {

struct Load {
  int64_t time = 0;  // since the epoch; the values hold from then on
  double memory = 0;
  float cores = 0;
  int32_t running = 0;
  int32_t waiting = 0;
};

// Which of an item's figures make a load's memory and cores.
struct Measure {
  int64_t Item::*peak;
  int64_t Item::*busy_time;
  Slice Item::*samples;
};
constexpr Measure kOnCpus{&Item::mem, &Item::cpu, &Item::samples};
constexpr Measure kOnGpus{&Item::gpu_mem, &Item::gpu_time, &Item::gpu_samples};

// None of `items` may enclose another. A task's memory follows its samples, or else is its peak throughout.
// Beyond about `most_points`, neighbouring points merge, keeping the highest values; the last is all zeros.
std::vector<Load> load_over_time(const History& history, std::span<const Index> items, size_t most_points,
                                 const Measure& measure = kOnCpus);

// The highest of each value.
Load peak_load(const History& history, std::span<const Index> items);

// By host, the placed items that no other on the same host encloses.
std::vector<std::pair<Node, std::vector<Index>>> outermost_by_host(const History& history,
                                                                   std::span<const Index> items);
std::vector<std::pair<Node, std::vector<Index>>> outermost_by_host(const History& history);
// By host, the placed items whose use of GPUs was measured, and is not part of an enclosing item's.
std::map<Node, std::vector<Index>> gpu_users_by_host(const History& history);

}  // namespace tu::profile
