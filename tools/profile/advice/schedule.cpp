// Finds the advice for a whole run: on its slots, its critical path and its stragglers.
#include <algorithm>
#include <map>
#include <set>

#include "advice/run_facts.h"
#include "terminal/columns.h"

namespace tu::profile {
namespace {

// Returns how many CPUs the run's tasks would keep busy on average, if the run took `time`.
double cores_over(const RunFacts& facts, int64_t time) {
  double cpu = 0;
  for (const Index index : facts.run.outermost)
    cpu += static_cast<double>(std::max<int64_t>(facts.history[index].cpu, 0));
  return cpu / static_cast<double>(std::max<int64_t>(time, 1));
}

double mean_parallelism(const Run& run) { return static_cast<double>(run.work) / static_cast<double>(run.elapsed()); }

bool find_oversubscription(const RunFacts& facts, AdviceList& list) {
  const double cores = cores_over(facts, facts.run.elapsed());
  const double tasks = mean_parallelism(facts.run);
  if (facts.cpus_allowed == 0 || tasks < 1.5 * facts.cpus_allowed || cores < 0.75 * facts.cpus_allowed) return false;
  list.push_back({.type = "oversubscribed",
                  .message = sformat("{:.1f} tasks at a time kept all {} busy, so each ran slowly and held its "
                                     "memory for longer. -j{} is as quick.",
                                     tasks, counted(facts.cpus_allowed, "CPU"), facts.cpus_allowed),
                  .waste = 1 - cores / tasks});
  return true;
}

// Recommends the least of two, four and eight times the slots that gives nearly all the gain of eight times.
void find_lack_of_slots(const RunFacts& facts, AdviceList& list) {
  const auto times = [&facts](int64_t factor) {
    Amounts capacity = facts.capacity;
    capacity.slots = std::min(capacity.slots * factor, std::ssize(facts.run.outermost));
    capacity.cpus = std::min(capacity.cpus, kLargestAmount / factor) * factor;
    return capacity;
  };
  // More slots would not help tasks that waited for memory or GPUs.
  if (facts.wait_for(kLacksMem) + facts.wait_for(kLacksGpus) > facts.wait_for(kLacksSlot) + facts.wait_for(kLacksCpus))
    return;
  constexpr int64_t kMostFactor = 8;
  const Micros best = facts.replay.play(times(kMostFactor)).time;
  int64_t factor = 2;
  while (factor < kMostFactor && facts.replay.play(times(factor)).time > best + best / 10) factor *= 2;
  const Amounts capacity = times(factor);
  Advice advice{.type = "more_slots", .message = sformat("{} slots", capacity.slots)};
  if (!facts.add_gain(advice, facts.replay, capacity)) return;
  advice.message += sformat(". Tasks were ready, but only {} could run at a time. Run with -j{}", facts.capacity.slots,
                            capacity.slots);
  const auto cpus = std::llround(std::ceil(cores_over(facts, advice.predicted.value_or(Micros(0)).count())));
  if (cpus > std::max(facts.cpus_allowed, 1) || capacity.cpus < kLargestAmount / kMostFactor)
    advice.message += sformat(" on a machine with at least {} CPUs",
                              capacity.cpus < kLargestAmount / kMostFactor ? capacity.cpus : cpus);
  advice.message += ".";
  list.push_back(advice);
}

bool find_straggler(const RunFacts& facts, const Kind& kind, AdviceList& list) {
  constexpr size_t kFewestPeers = 4;
  if (kind.tasks.size() < kFewestPeers) return false;
  std::vector<size_t> by_time = kind.tasks;
  std::ranges::sort(by_time, {}, [&facts](size_t task) { return facts.item(task).wall; });
  const Item& slowest = facts.item(by_time.back());
  const int64_t usual = facts.item(by_time[by_time.size() / 2]).wall;
  const int64_t of_most = facts.item(by_time[(by_time.size() - 1) * 4 / 5]).wall;
  if (slowest.wall < 3 * of_most || !facts.matters(Micros(slowest.wall - usual))) return false;
  Advice advice{.type = "straggler", .kind = kind.name, .waste = 1};
  advice.message = sformat("{} took {}, where {} usually takes {}", facts.history.name(slowest),
                           time_cell(slowest.wall), kind.name, time_cell(usual));
  if (facts.run.knows_dependencies) {
    Replay changed = facts.replay;
    for (const size_t task : kind.tasks) {
      if (facts.item(task).wall >= 3 * of_most) changed.times[task] = Micros(usual);
    }
    advice.message += ". With no such outlier";
    if (!facts.add_gain(advice, changed, facts.capacity)) return false;
  }
  advice.message += ". Split its input, or give it its own `time`, so that it starts first.";
  list.push_back(advice);
  return true;
}

void find_long_chain(const RunFacts& facts, AdviceList& list) {
  const Run& run = facts.run;
  std::set<Node> names;  // A task and its retries do not make a chain.
  for (const PathStep& step : run.critical_path) names.insert(facts.history[step.item].name);
  const bool is_one_chain = names.size() >= 3 && run.critical_time >= run.work - run.work / 5;
  const bool slots_stood_idle = mean_parallelism(run) < 0.7 * static_cast<double>(facts.peak.slots);
  if (names.size() < 2 || run.critical_time < run.elapsed() - run.elapsed() / 6 || !(is_one_chain || slots_stood_idle))
    return;
  std::map<Node, int64_t> times;
  for (const PathStep& step : run.critical_path) times[facts.history[step.item].kind] += step.time;
  const auto [heaviest, time] = *std::ranges::max_element(times, {}, &std::pair<const Node, int64_t>::second);
  const PathStep longest = std::ranges::max(run.critical_path, {}, &PathStep::time);
  Replay changed = facts.replay;
  for (size_t task = 0; task < changed.times.size(); ++task) {
    if (facts.item(task).kind == heaviest) changed.times[task] /= 2;
  }
  Advice advice{.type = "critical_path", .kind = std::string(facts.history.text(heaviest))};
  advice.message = sformat(
      "A chain of {} sets the pace, so more slots gain little. {} has {} of it, and the longest is {}. Twice as fast",
      counted(names.size(), "task"), advice.kind.empty() ? "One kind" : advice.kind,
      percent_cell(static_cast<double>(time) / static_cast<double>(run.critical_time)),
      facts.history.name(facts.history[longest.item]));
  if (!facts.add_gain(advice, changed, facts.capacity)) return;
  advice.message += ". Give it more --cpus, or split it.";
  list.push_back(advice);
}

}  // namespace

void advise_on_schedule(const RunFacts& facts, AdviceList& list) {
  if (facts.run.elapsed() <= 0) return;
  const bool is_crowded = find_oversubscription(facts, list);
  bool has_straggler = false;
  for (const Kind& kind : facts.kinds) has_straggler = find_straggler(facts, kind, list) || has_straggler;
  if (facts.replayed == Micros(0)) return;
  if (!is_crowded) find_lack_of_slots(facts, list);
  if (!has_straggler) find_long_chain(facts, list);
}

}  // namespace tu::profile
