#include "analysis/figures.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/load.h"
#include "text/text.h"

namespace tu::profile {
namespace {

// Divides one sum by another, counting only the pairs in which both values are known.
class Ratio {
 public:
  void add(int64_t part, double whole) {
    if (part == kUnknown || whole <= 0) return;
    part_ += static_cast<double>(part);
    whole_ += whole;
  }
  std::optional<double> value() const { return whole_ > 0 ? std::optional(part_ / whole_) : std::nullopt; }

 private:
  double part_ = 0;
  double whole_ = 0;
};

void measure_gpus(const History& history, RunFigures& figures) {
  struct Use {
    int64_t held = 0;
    int64_t until = 0;
  };
  std::map<std::pair<Node, std::string_view>, Use> gpus;
  for (const Index index : figures.run.outermost) {
    const Item& item = history[index];
    if (item.gpus == 0 || !item.has_times()) continue;
    for (const std::string_view name : split(history.text(item.gpus), ',')) {
      Use& use = gpus[{item.host, name}];
      use.held += std::max<int64_t>(0, item.end() - std::max(use.until, item.start));
      use.until = std::max(use.until, item.end());
    }
  }
  figures.gpus = gpus.size();
  for (const auto& [gpu, use] : gpus) figures.gpu_idle = capped_sum(figures.gpu_idle, figures.run.elapsed() - use.held);
}

std::optional<double> highest_over_mean(const History& history, const std::vector<Index>& ranks, int64_t Item::*field) {
  double sum = 0;
  double highest = 0;
  for (const Index index : ranks) {
    if (history[index].*field == kUnknown) return std::nullopt;
    sum += static_cast<double>(history[index].*field);
    highest = std::max(highest, static_cast<double>(history[index].*field));
  }
  return sum > 0 ? std::optional(highest * static_cast<double>(ranks.size()) / sum) : std::nullopt;
}

void measure_ranks(const History& history, RunFigures& figures) {
  // A rank's second record under one name belongs to a second launch.
  std::map<std::tuple<Node, int, int>, size_t> launches_seen;
  std::map<std::tuple<std::string_view, int, size_t>, std::vector<Index>> launches;
  for (const Index index : figures.run.outermost) {
    const Item& item = history[index];
    if (item.rank >= 0)
      launches[{history.name(item), item.attempt, launches_seen[{item.name, item.attempt, item.rank}]++}].push_back(
          index);
  }
  for (const auto& [launch, ranks] : launches) {
    const auto wall = highest_over_mean(history, ranks, &Item::wall);
    if (ranks.size() < 2 || !wall) continue;
    figures.imbalances.push_back({std::ranges::max(ranks, {}, [&](Index index) { return history[index].wall; }),
                                  ranks.size(), *wall, highest_over_mean(history, ranks, &Item::cpu),
                                  highest_over_mean(history, ranks, &Item::mem)});
  }
  std::ranges::stable_sort(figures.imbalances, std::greater<>(), &Imbalance::wall);
}

RunFigures figures_of(const History& history, Run run) {
  RunFigures figures{std::move(run)};
  const std::vector<Index>& items = figures.run.outermost;
  for (const Index index : items) {
    const Item& item = history[index];
    ++figures.statuses[static_cast<size_t>(item.status)];
    figures.waited = capped_sum(figures.waited, std::max<int64_t>(item.wait, 0));
    if (item.cpu != kUnknown) figures.cpu = capped_sum(figures.cpu.value_or(0), item.cpu);
    if (item.mem != kUnknown && (figures.largest == kNone || item.mem > history[figures.largest].mem))
      figures.largest = index;
  }
  if (figures.run.elapsed() > 0)
    figures.parallelism = static_cast<double>(figures.run.work) / static_cast<double>(figures.run.elapsed());
  figures.most_at_once = peak_load(history, items).running;
  for (const auto& [host, on_host] : outermost_by_host(history, items)) {
    if (host != 0) ++figures.hosts;
    const int64_t peak = to_amount(peak_load(history, on_host).memory).value_or(kLargestAmount);
    if (peak <= figures.memory_peak.value_or(0)) continue;
    figures.memory_peak = peak;
    figures.peak_host = host;
  }
  measure_gpus(history, figures);
  measure_ranks(history, figures);
  return figures;
}

GroupFigures figures_of(const History& history, std::string_view name, const std::vector<Index>& items) {
  GroupFigures figures{name, items.size()};
  std::vector<int64_t> times;
  Ratio cpu;
  Ratio mem;
  Ratio time;
  Ratio gpu;
  Ratio gpu_mem;
  for (const Index index : items) {
    const Item& item = history[index];
    figures.failures += is_failure(item.status) ? 1 : 0;
    figures.total_time = capped_sum(figures.total_time, item.duration());
    if (!item.launched) continue;
    if (item.wall != kUnknown) times.push_back(item.wall);
    if (item.mem != kUnknown) figures.largest_mem = std::max(figures.largest_mem.value_or(0), item.mem);
    cpu.add(item.cpu, static_cast<double>(item.wall) * std::max(item.cpus, 1));
    mem.add(item.mem, static_cast<double>(item.requested_mem));
    time.add(item.wall, static_cast<double>(item.requested_time));
    figures.largest_gpu_mem = std::max(figures.largest_gpu_mem, if_known(item.gpu_mem));
    gpu.add(item.gpu_time, item.gpu_time_held());
    gpu_mem.add(item.gpu_mem, static_cast<double>(item.requested_gpu_mem));
  }
  if (!times.empty()) {
    std::sort(times.begin(), times.end());
    figures.median_time = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    figures.longest_time = times.back();
  }
  figures.cpu_efficiency = cpu.value();
  figures.mem_of_request = mem.value();
  figures.time_of_request = time.value();
  figures.gpu_busy = gpu.value();
  figures.gpu_mem_of_request = gpu_mem.value();
  return figures;
}

bool is_inside_its_own_group(const History& history, const Item& item) {
  for (Index above = item.parent; above != kNone; above = history[above].parent) {
    if (history[above].group == item.group) return true;
  }
  return false;
}

}  // namespace

Figures compute_figures(const History& history, std::vector<Run> runs) {
  Figures figures;
  for (Run& run : runs) figures.runs.push_back(figures_of(history, std::move(run)));
  std::map<std::string_view, std::vector<Index>> groups;
  for (Index index = 0; index < history.size(); ++index) {
    if (!is_inside_its_own_group(history, history[index])) groups[history.text(history[index].group)].push_back(index);
  }
  for (const auto& [name, items] : groups) figures.groups.push_back(figures_of(history, name, items));
  std::ranges::stable_sort(figures.groups, std::greater<>(), &GroupFigures::total_time);
  return figures;
}

}  // namespace tu::profile
