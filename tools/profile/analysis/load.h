// Adds up what a set of items used over time: how many ran and waited, their memory and their CPUs.
#pragma once

#include <map>

#include "history/history.h"

namespace tu::profile {

struct Load {
  int64_t time = 0;  // The values hold from this time on. It counts from the epoch.
  double memory = 0;
  float cores = 0;
  int32_t running = 0;
  int32_t waiting = 0;
};

// Chooses the fields of an item from which a load's memory and cores are taken.
struct Measure {
  int64_t Item::*peak;
  int64_t Item::*busy_time;
  Slice Item::*samples;
};
constexpr Measure kOnCpus{&Item::mem, &Item::cpu, &Item::samples};
constexpr Measure kOnGpus{&Item::gpu_mem, &Item::gpu_time, &Item::gpu_samples};

// No item may enclose another. A task's memory follows its samples, or without samples is its peak throughout. Beyond
// about `most_points`, neighbouring points merge into their highest values. The last point is all zeros.
std::vector<Load> load_over_time(const History& history, std::span<const Index> items, size_t most_points,
                                 const Measure& measure = kOnCpus);

// Returns the highest level that each value reached.
Load peak_load(const History& history, std::span<const Index> items);

// Groups by host the timed items that no other item on the same host encloses.
std::vector<std::pair<Node, std::vector<Index>>> outermost_by_host(const History& history,
                                                                   std::span<const Index> items);
std::vector<std::pair<Node, std::vector<Index>>> outermost_by_host(const History& history);
// Groups by host the timed items whose use of GPUs was measured and is not counted in an enclosing item's.
std::map<Node, std::vector<Index>> gpu_users_by_host(const History& history);

}  // namespace tu::profile
