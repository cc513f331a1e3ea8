#include "analysis/load.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>

namespace tu::profile {
namespace {

void raise(Load& peak, const Load& load) {
  peak.memory = std::max(peak.memory, load.memory);
  peak.cores = std::max(peak.cores, load.cores);
  peak.running = std::max(peak.running, load.running);
  peak.waiting = std::max(peak.waiting, load.waiting);
}

// Calls `add` with each change that an item makes after its start, and returns the change at its start.
template <class Add>
Load changes_of(const Item& item, const Measure& measure, std::span<const Sample> samples, const Add& add) {
  const int64_t peak = item.*measure.peak;
  const auto cores = [](int64_t cpu, int64_t wall) {
    return cpu > 0 && wall > 0 ? static_cast<float>(cpu) / static_cast<float>(wall) : 0;
  };
  const auto highest = std::ranges::max_element(samples, {}, &Sample::mem_bytes);
  Load first{item.start, static_cast<double>(std::max<int64_t>(peak, 0)), cores(item.*measure.busy_time, item.wall), 1};
  Load held = first;
  Sample from{};
  for (auto sample = samples.begin(); sample != samples.end() && sample->at.count() <= item.wall; ++sample) {
    if (sample->at <= from.at) continue;
    // CPU time comes in ticks of 10 ms, which over a short interval would be mostly noise.
    const bool long_enough = sample->at - from.at >= std::chrono::milliseconds(100);
    const Load now{item.start + from.at.count(),
                   static_cast<double>(sample == highest ? std::max(peak, sample->mem_bytes) : sample->mem_bytes),
                   long_enough ? cores((sample->cpu - from.cpu).count(), (sample->at - from.at).count()) : first.cores,
                   1};
    if (from.at.count() == 0) {
      first = now;
    } else {
      add({now.time, now.memory - held.memory, now.cores - held.cores});
    }
    held = now;
    from = *sample;
  }
  add({item.end(), -held.memory, -held.cores, -1});
  return first;
}

// Items come in order of start, so only the changes of running items need to be queued.
template <class Visit>
void sweep(const History& history, std::span<const Index> items, const Measure& measure, const Visit& visit) {
  LargeVector<int64_t> wait_starts;
  history.each_of(items, [&wait_starts](const Item& item) {
    if (item.has_times() && item.wait > 0) wait_starts.push_back(std::max<int64_t>(0, item.start - item.wait));
  });
  std::sort(wait_starts.begin(), wait_starts.end());
  auto next_wait = wait_starts.begin();
  const auto later = [](const Load& a, const Load& b) { return a.time > b.time; };
  std::priority_queue<Load, std::vector<Load>, decltype(later)> pending(later);

  std::optional<Load> now;
  double cores = 0;
  const auto apply = [&](const Load& change) {
    if (now && now->time != change.time) visit(*now);
    const Load before = now.value_or(Load());
    const int32_t running = before.running + change.running;
    cores = running > 0 ? cores + change.cores : 0;
    now = Load{change.time, running > 0 ? before.memory + change.memory : 0, static_cast<float>(std::max(cores, 0.0)),
               running, before.waiting + change.waiting};
  };
  const auto advance_to = [&](int64_t time) {
    for (;;) {
      const int64_t change = pending.empty() ? INT64_MAX : pending.top().time;
      const int64_t wait = next_wait == wait_starts.end() ? INT64_MAX : *next_wait;
      if (std::min(change, wait) > time) return;
      if (wait < change) {
        apply({.time = *next_wait++, .waiting = 1});
      } else {
        apply(pending.top());
        pending.pop();
      }
    }
  };
  history.each_of(items, [&](const Item& item) {
    if (!item.has_times()) return;
    advance_to(item.start);
    Load first = changes_of(item, measure, history.samples(item.*measure.samples),
                            [&pending](const Load& change) { pending.push(change); });
    first.waiting = item.wait > 0 ? -1 : 0;
    apply(first);
  });
  advance_to(INT64_MAX - 1);
  if (now) visit(*now);
}

}  // namespace

std::vector<Load> load_over_time(const History& history, std::span<const Index> items, size_t most_points,
                                 const Measure& measure) {
  size_t changes = 0;
  for (const Index index : items) changes += 3 + history.samples(history[index].*measure.samples).size();
  // Points merge by count and not by time, so that two short runs a week apart both keep their detail.
  const size_t stride = changes / most_points + 1;
  std::vector<Load> points;
  size_t merged = stride;
  std::optional<Load> last;
  sweep(history, items, measure, [&](const Load& load) {
    const bool idle = load.running == 0 && load.waiting == 0 && (stride == 1 || points.size() < most_points);
    if (merged == stride || idle) {
      points.push_back(load);
      merged = idle ? stride - 1 : 0;
    }
    raise(points.back(), load);
    ++merged;
    last = load;
  });
  if (last && points.back().time != last->time) points.push_back(*last);
  return points;
}

Load peak_load(const History& history, std::span<const Index> items) {
  Load peak;
  sweep(history, items, kOnCpus, [&peak](const Load& load) { raise(peak, load); });
  // A task that took no time is in no interval, but its memory still counts.
  for (const Index index : items) peak.memory = std::max(peak.memory, static_cast<double>(history[index].mem));
  return peak;
}

std::vector<std::pair<Node, std::vector<Index>>> outermost_by_host(const History& history,
                                                                   std::span<const Index> items) {
  std::map<std::string_view, std::pair<Node, std::vector<Index>>> hosts;
  std::pair<Node, std::vector<Index>>* current = nullptr;
  for (const Index index : items) {
    const Item& item = history[index];
    if (!item.has_times() ||
        (item.parent != kNone && history[item.parent].host == item.host && history[item.parent].run == item.run))
      continue;
    if (current == nullptr || current->first != item.host) current = &hosts[history.text(item.host)];
    current->first = item.host;
    current->second.push_back(index);
  }
  std::vector<std::pair<Node, std::vector<Index>>> sorted;
  sorted.reserve(hosts.size());
  for (auto& [name, host] : hosts) sorted.push_back(std::move(host));
  return sorted;
}

std::vector<std::pair<Node, std::vector<Index>>> outermost_by_host(const History& history) {
  std::vector<Index> all(history.size());
  std::iota(all.begin(), all.end(), 0);
  return outermost_by_host(history, all);
}

std::map<Node, std::vector<Index>> gpu_users_by_host(const History& history) {
  const auto is_measured = [](const Item& item) { return item.gpu_mem != kUnknown || item.gpu_time != kUnknown; };
  std::map<Node, std::vector<Index>> hosts;
  for (Index index = 0; index < history.size(); ++index) {
    const Item& item = history[index];
    if (!item.has_times() || !is_measured(item)) continue;
    Index above = item.parent;
    while (above != kNone && !is_measured(history[above])) above = history[above].parent;
    if (above == kNone) hosts[item.host].push_back(index);
  }
  return hosts;
}

}  // namespace tu::profile
