#include "advice/run_facts.h"

#include <algorithm>
#include <map>
#include <set>

#include "terminal/columns.h"

namespace tu::profile {

static Amounts most_at_once(const RunFacts& facts) {
  std::multimap<int64_t, Amounts> running;  // by their ends
  Amounts used;
  Amounts peak;
  for (size_t task = 0; task < facts.run.outermost.size(); ++task) {
    const Item& item = facts.item(task);
    if (!item.has_times()) continue;
    for (; !running.empty() && running.begin()->first <= item.start; running.erase(running.begin()))
      used.add(running.begin()->second, -1);
    Amounts needs = facts.replay.estimates[task].needs;
    needs.mem = std::min(needs.mem, kLargestAmount - used.mem);
    used.add(needs);
    running.emplace(item.end(), needs);
    for (const auto amount : {&Amounts::slots, &Amounts::cpus, &Amounts::gpus, &Amounts::mem})
      peak.*amount = std::max(peak.*amount, used.*amount);
  }
  return peak;
}

RunFacts::RunFacts(const History& given_history, const Links& links, const Run& given_run)
    : history(given_history),
      run(given_run),
      replay(history, links, run),
      peak(most_at_once(*this)),
      capacity(kUnlimited) {
  std::map<std::string_view, Kind> by_name;
  std::set<Node> hosts;
  for (size_t task = 0; task < run.outermost.size(); ++task) {
    const Item& task_item = item(task);
    waits_.at(task_item.waited_for) = capped_sum(waits_.at(task_item.waited_for), std::max<int64_t>(task_item.wait, 0));
    if (task_item.wall == kUnknown || !task_item.launched) continue;
    Kind& kind = by_name[task_item.kind != 0 ? history.text(task_item.kind) : history.name(task_item)];
    kind.tasks.push_back(task);
    kind.work = capped_sum(kind.work, task_item.wall);
    hosts.insert(task_item.host);
    cpus_allowed = std::max(cpus_allowed, task_item.cpus_allowed);
  }
  for (auto& [name, kind] : by_name) kinds.emplace_back(std::move(kind)).name = name;
  if (hosts.size() > 1) cpus_allowed = 0;
  capacity.slots = std::max<int64_t>(peak.slots, 1);
  if (wait_for(kLacksCpus) > 0) capacity.cpus = peak.cpus;
  if (wait_for(kLacksMem) > 0) capacity.mem = peak.mem;
  // No more GPUs come with more slots.
  if (peak.gpus > 0) capacity.gpus = peak.gpus;
  if (run.knows_dependencies && run.elapsed() > 0) replayed = replay.play(capacity).time;
}

bool RunFacts::matters(Micros gain) const {
  return gain >= std::chrono::milliseconds(100) && gain.count() >= run.elapsed() / 10;
}

int64_t RunFacts::wait_for(int shortage) const { return waits_.at(shortage); }

bool RunFacts::add_gain(Advice& advice, const Replay& changed, const Amounts& changed_capacity) const {
  if (replayed == Micros(0)) return false;
  const Micros time = changed.play(changed_capacity).time;
  if (!matters(replayed - time)) return false;
  // Time that the replay does not explain, such as the cost of starting tasks, is taken to shrink with the rest.
  const Micros predicted(std::llround(static_cast<double>(run.elapsed()) * seconds(time) / seconds(replayed)));
  advice.predicted = predicted;
  advice.gain = Micros(run.elapsed()) - predicted;
  advice.slots = changed_capacity.slots;
  advice.message += sformat(": {} instead of {}", human_duration(predicted), time_cell(run.elapsed()));
  return true;
}

std::string size_option(int64_t bytes) {
  return bytes > 8 * kGiB ? sformat("{}G", divide_up(bytes, kGiB)) : sformat("{}M", divide_up(bytes, 16 * kMiB) * 16);
}

std::string time_option(int64_t microseconds) {
  const int64_t whole = std::max<int64_t>(divide_up(microseconds, 1'000'000), 1);
  return whole > 120 ? sformat("{}m", divide_up(whole, 60)) : sformat("{}s", whole);
}

std::vector<Advice> advise(const History& history, const Links& links, const std::vector<Run>& runs) {
  if (runs.empty()) return {};
  const RunFacts facts(history, links, run_with_most_tasks(runs));
  AdviceList list;
  for (const Kind& kind : facts.kinds) advise_on_requests(facts, kind, list);
  advise_on_schedule(facts, list);
  std::ranges::stable_sort(list, std::greater<>(),
                           [](const Advice& advice) { return std::pair(advice.gain, advice.waste); });
  return list;
}

static void write_text(std::span<const Advice> advice, Output& out) {
  constexpr size_t kMost = 10;
  for (const Advice& each : advice.first(std::min(advice.size(), kMost))) write_wrapped("* ", each.message, out);
  if (advice.size() > kMost) out << sformat("({} more; --json has them all)\n", advice.size() - kMost);
  if (advice.empty()) out << "Nothing to change.\n";
}

void write_advice(const std::vector<Advice>& advice, bool json, Output& out) {
  if (!json) return write_text(advice, out);
  for (const Advice& each : advice) {
    JsonWriter line(out.buffer());
    line.begin_object()
        .field("type", each.type)
        .field("kind", each.kind.empty() ? std::nullopt : std::optional(each.kind));
    line.field("message", each.message).known("gain_us", each.gain).known("predicted_us", each.predicted);
    line.known("slots", each.slots).end_object();
    out << '\n';
  }
}

}  // namespace tu::profile
