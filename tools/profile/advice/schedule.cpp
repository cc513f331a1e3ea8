#include <algorithm>
#include <map>
#include <set>

#include "advice/study.h"
#include "terminal/columns.h"

namespace tu::profile {
namespace {

// That the tasks kept busy, on average over `time`.
double cores_over(const Study& study, int64_t time) {
  double cpu = 0;
  for (const Index index : study.run.outermost)
    cpu += static_cast<double>(std::max<int64_t>(study.history[index].cpu, 0));
  return cpu / static_cast<double>(std::max<int64_t>(time, 1));
}

double mean_parallelism(const Run& run) { return static_cast<double>(run.work) / static_cast<double>(run.elapsed()); }

bool find_crowding(const Study& study, Findings& findings) {
  const double cores = cores_over(study, study.run.elapsed());
  const double tasks = mean_parallelism(study.run);
  if (study.cpus_allowed == 0 || tasks < 1.5 * study.cpus_allowed || cores < 0.75 * study.cpus_allowed) return false;
  findings.push_back({.type = "oversubscribed",
                      .message = sformat("{:.1f} tasks at a time kept all {} busy, so each ran slowly and held its "
                                         "memory for longer. -j{} is as quick.",
                                         tasks, counted(study.cpus_allowed, "CPU"), study.cpus_allowed),
                      .waste = 1 - cores / tasks});
  return true;
}

// The fewest, by doubling, that give nearly all that eight times as many would.
void find_lack_of_slots(const Study& study, Findings& findings) {
  const auto times = [&study](int64_t factor) {
    Amounts capacity = study.capacity;
    capacity.slots = std::min(capacity.slots * factor, std::ssize(study.run.outermost));
    capacity.cpus = std::min(capacity.cpus, kLargestAmount / factor) * factor;
    return capacity;
  };
  // Tasks that waited for memory or GPUs would wait for them still.
  if (study.wait_for(kLacksMem) + study.wait_for(kLacksGpus) > study.wait_for(kLacksSlot) + study.wait_for(kLacksCpus))
    return;
  constexpr int64_t kMostFactor = 8;
  const Micros best = study.replay.play(times(kMostFactor)).time;
  int64_t factor = 2;
  while (factor < kMostFactor && study.replay.play(times(factor)).time > best + best / 10) factor *= 2;
  const Amounts capacity = times(factor);
  Advice advice{.type = "more_slots", .message = sformat("{} slots", capacity.slots)};
  if (!study.add_gain(advice, study.replay, capacity)) return;
  advice.message += sformat(". Tasks were ready, but only {} could run at a time. Run with -j{}", study.capacity.slots,
                            capacity.slots);
  const auto cpus = std::llround(std::ceil(cores_over(study, advice.predicted.value_or(Micros(0)).count())));
  if (cpus > std::max(study.cpus_allowed, 1) || capacity.cpus < kLargestAmount / kMostFactor)
    advice.message += sformat(" on a machine with at least {} CPUs",
                              capacity.cpus < kLargestAmount / kMostFactor ? capacity.cpus : cpus);
  advice.message += ".";
  findings.push_back(advice);
}

bool find_straggler(const Study& study, const Kind& kind, Findings& findings) {
  constexpr size_t kFewestPeers = 4;
  if (kind.tasks.size() < kFewestPeers) return false;
  std::vector<size_t> by_time = kind.tasks;
  std::ranges::sort(by_time, {}, [&study](size_t task) { return study.item(task).wall; });
  const Item& slowest = study.item(by_time.back());
  const int64_t usual = study.item(by_time[by_time.size() / 2]).wall;
  const int64_t of_most = study.item(by_time[(by_time.size() - 1) * 4 / 5]).wall;
  if (slowest.wall < 3 * of_most || !study.matters(Micros(slowest.wall - usual))) return false;
  Advice advice{.type = "straggler", .kind = kind.name, .waste = 1};
  advice.message = sformat("{} took {}, where {} usually takes {}", study.history.name(slowest),
                           time_cell(slowest.wall), kind.name, time_cell(usual));
  if (study.run.knows_dependencies) {
    Replay changed = study.replay;
    for (const size_t task : kind.tasks) {
      if (study.item(task).wall >= 3 * of_most) changed.times[task] = Micros(usual);
    }
    advice.message += ". With no such outlier";
    if (!study.add_gain(advice, changed, study.capacity)) return false;
  }
  advice.message += ". Split its input, or give it its own `time`, so that it starts first.";
  findings.push_back(advice);
  return true;
}

void find_long_chain(const Study& study, Findings& findings) {
  const Run& run = study.run;
  std::set<Node> names;  // a task and its retries are no chain
  for (const Step& step : run.critical_path) names.insert(study.history[step.item].name);
  const bool is_one_chain = names.size() >= 3 && run.critical_time >= run.work - run.work / 5;
  const bool slots_stood_idle = mean_parallelism(run) < 0.7 * static_cast<double>(study.peak.slots);
  if (names.size() < 2 || run.critical_time < run.elapsed() - run.elapsed() / 6 || !(is_one_chain || slots_stood_idle))
    return;
  std::map<Node, int64_t> times;
  for (const Step& step : run.critical_path) times[study.history[step.item].kind] += step.time;
  const auto [heaviest, time] = *std::ranges::max_element(times, {}, &std::pair<const Node, int64_t>::second);
  const Step longest = std::ranges::max(run.critical_path, {}, &Step::time);
  Replay changed = study.replay;
  for (size_t task = 0; task < changed.times.size(); ++task) {
    if (study.item(task).kind == heaviest) changed.times[task] /= 2;
  }
  Advice advice{.type = "critical_path", .kind = std::string(study.history.text(heaviest))};
  advice.message = sformat(
      "A chain of {} sets the pace, so more slots gain little. {} has {} of it, and the longest is {}. Twice as fast",
      counted(names.size(), "task"), advice.kind.empty() ? "One kind" : advice.kind,
      percent_cell(static_cast<double>(time) / static_cast<double>(run.critical_time)),
      study.history.name(study.history[longest.item]));
  if (!study.add_gain(advice, changed, study.capacity)) return;
  advice.message += ". Give it more --cpus, or split it.";
  findings.push_back(advice);
}

}  // namespace

void study_schedule(const Study& study, Findings& findings) {
  if (study.run.elapsed() <= 0) return;
  const bool is_crowded = find_crowding(study, findings);
  bool has_straggler = false;
  for (const Kind& kind : study.kinds) has_straggler = find_straggler(study, kind, findings) || has_straggler;
  if (study.replayed == Micros(0)) return;
  if (!is_crowded) find_lack_of_slots(study, findings);
  if (!has_straggler) find_long_chain(study, findings);
}

}  // namespace tu::profile
