#include "sizing/cpus.h"

#include <algorithm>
#include <cmath>

namespace tu::profile {
namespace {

constexpr double kAllItHad = 0.8;
// A program of one thread measures a little over one CPU.
constexpr double kSlack = 0.15;
constexpr size_t kNeighbours = 20;

// Returns how many CPUs were busy during the busier half of the work. The mean would hide a parallel phase behind a
// wait.
double working_rate(const std::vector<Sample>& samples) {
  constexpr Micros kShortest = std::chrono::seconds(1);
  std::vector<std::pair<double, Micros>> stretches;
  Sample from{};
  for (const Sample& sample : samples) {
    if (sample.at - from.at < kShortest || sample.cpu < from.cpu) continue;
    stretches.emplace_back(seconds(sample.cpu - from.cpu) / seconds(sample.at - from.at), sample.cpu - from.cpu);
    from = sample;
  }
  std::ranges::sort(stretches, std::greater<>());
  Micros done{};
  for (const auto& [rate, work] : stretches) {
    done += work;
    if (done >= from.cpu / 2) return rate;
  }
  return 0;
}

CpuNeed cpus_needed(const Uses& uses, double risk) {
  Uses sorted = uses;
  std::ranges::sort(sorted, std::greater<>(), &Use::used);
  const auto misses = static_cast<size_t>(static_cast<double>(uses.size() + 1) * risk + 1e-9);
  const double cpus = sorted[std::clamp<size_t>(misses, 1, uses.size()) - 1]->used;
  const bool was_limited =
      std::ranges::any_of(uses, [cpus](const Use* use) { return use->at_least && use->used >= cpus; });
  const bool had_spare = std::ranges::any_of(
      uses, [cpus](const Use* use) { return !use->at_least && use->used >= cpus && use->requested > cpus; });
  return {static_cast<int>(cpus), was_limited && !had_spare};
}

// Raises the need to that of a few chosen runs, ignoring one outlier among them.
CpuNeed raised(CpuNeed need, const Uses& few, double risk) {
  const CpuNeed theirs = cpus_needed(few, std::max(risk, 2.0 / kNeighbours));
  return theirs.cpus > need.cpus ? theirs : need;
}

// Snakemake samples every 30 seconds after the first 15, and its CPU time stops at the last sample.
Micros time_measured(const Record& record) {
  using std::chrono::seconds;
  const Micros wall = record.wall.value_or(Micros(0));
  return record.mem_method == "snakemake" ? std::max(wall - seconds(30), std::min<Micros>(wall, seconds(15))) : wall;
}

}  // namespace

std::optional<Use> cpu_use_of(const Record& record) {
  const bool sums_ranks = !record.rank && (record.requested.ranks > 1 || record.requested.nodes > 1);
  if (sums_ranks || !(record.user || record.sys) || record.wall.value_or(Micros(0)) == Micros(0)) return std::nullopt;
  const double mean =
      seconds(record.user.value_or(Micros(0)) + record.sys.value_or(Micros(0))) / seconds(time_measured(record));
  const double busy = std::max(mean, working_rate(record.samples));
  const double held = record.requested.cpus.value_or(static_cast<int>(record.cpus.size()));
  const bool used_all = held > 0 && busy >= kAllItHad * held;
  return Use{.used = std::clamp<double>(std::max(std::ceil(busy - kSlack), used_all ? held : 0), 1, kMostCpus),
             .at_least = used_all,
             .requested = held > 0 ? std::optional(held) : std::nullopt};
}

CpuNeeds::CpuNeeds(Uses uses, double risk) : risk_(risk) {
  std::ranges::stable_sort(uses, {}, &Use::start);
  const Uses latest(uses.end() - static_cast<ptrdiff_t>(std::min(uses.size(), kNeighbours)), uses.end());
  of_any_task_ = raised(cpus_needed(uses, risk), latest, risk);
  for (const Use* use : uses) {
    for (const auto& [key, value] : use->numerics) by_numeric_[key].emplace_back(value, use);
  }
  for (auto& [key, runs] : by_numeric_) std::ranges::stable_sort(runs, {}, &std::pair<double, const Use*>::first);
}

CpuNeed CpuNeeds::for_task(const NumberMap& numerics) const {
  CpuNeed need = of_any_task_;
  for (const auto& [key, value] : numerics) {
    const auto known = by_numeric_.find(key);
    if (known == by_numeric_.end()) continue;
    const auto& runs = known->second;
    const auto value_of = &std::pair<double, const Use*>::first;
    const auto below = std::ranges::lower_bound(runs, value, {}, value_of) - runs.begin();
    const auto not_above = std::ranges::upper_bound(runs, value, {}, value_of) - runs.begin();
    const auto middle = static_cast<size_t>(below + not_above) / 2;
    const size_t end = std::min(std::max(middle + kNeighbours / 2, kNeighbours), runs.size());
    Uses nearest;
    for (size_t at = end - std::min(end, kNeighbours); at < end; ++at) nearest.push_back(runs[at].second);
    need = raised(need, nearest, risk_);
  }
  return need;
}

}  // namespace tu::profile
