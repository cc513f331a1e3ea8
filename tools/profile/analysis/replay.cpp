#include "analysis/replay.h"

#include <algorithm>
#include <map>

namespace tu::profile {

const Run& run_with_most_tasks(const std::vector<Run>& runs) {
  return *std::max_element(runs.rbegin(), runs.rend(),
                           [](const Run& a, const Run& b) { return a.outermost.size() < b.outermost.size(); });
}

Replay::Replay(const History& history, const Links& links, const Run& run) {
  Nodes task_of(history.size(), kNoNode);
  for (const Index index : run.outermost) {
    const Item& item = history[index];
    task_of[index] = static_cast<Node>(times.size());
    const int whole_gpus = item.requested_gpu_mem == kUnknown ? item.gpu_count : 0;
    estimates.push_back(
        {{1, item.cpus, whole_gpus, std::max<int64_t>(item.requested_mem, 0)}, Micros(item.requested_time)});
    times.emplace_back(item.duration());
  }
  Edges edges;
  for (const Edge& edge : links.waits) {
    if (task_of[edge.from] < task_of[edge.to] && task_of[edge.to] != kNoNode)
      edges.push_back({task_of[edge.from], task_of[edge.to]});
  }
  successors = Adjacency(static_cast<Node>(times.size()), edges);
}

ReplayResult Replay::play(const Amounts& capacity) const {
  constexpr std::array kAmounts{&Amounts::slots, &Amounts::cpus, &Amounts::gpus, &Amounts::mem};
  Dependencies graph(successors, estimates);
  ReadyQueue queue(capacity);
  std::multimap<Micros, ReadyTask> running;  // by their ends
  ReplayResult result;
  Amounts used;
  for (;;) {
    for (ReadyTask& task : graph.take_ready()) {
      for (const auto amount : kAmounts) task.needs.*amount = std::min(task.needs.*amount, capacity.*amount);
      queue.push(task);
    }
    while (const auto task = queue.next()) {
      queue.start(*task);
      used.add(task->needs);
      running.emplace(capped_sum(result.time, times[task->id]), *task);
    }
    if (running.empty()) return result;
    for (const auto amount : kAmounts) result.peak.*amount = std::max(result.peak.*amount, used.*amount);
    const auto [end, task] = *running.begin();
    running.erase(running.begin());
    result.time = end;
    used.add(task.needs, -1);
    queue.finish(task);
    graph.release(static_cast<Node>(task.id));
  }
}

}  // namespace tu::profile
