// Longest paths in the max-plus algebra, one level at a time. O(nodes + edges).
#include <algorithm>
#include <optional>

#include "graphblas.h"
#include "queries.h"

namespace tu::tsort {

Nodes critical_path(const Adjacency& graph, const Groups& levels, std::span<const int64_t> weights, Engine& engine) {
  LargeVector<int64_t> earliest(graph.size(), 0);  // the weight of the heaviest chain that leads to the node
  const auto finish = [&](Node node) { return capped_sum(earliest[node], weights[node]); };
  const auto hold_until = [&earliest](Node node, int64_t time) { earliest[node] = std::max(earliest[node], time); };

  std::optional<grb::Stepper> stepper;
  for (size_t level = 0; level < levels.size(); ++level) {
    const std::span<const Node> nodes = levels[level];
    if (engine.step_on_graphblas(nodes.size(), Engine::kNever)) {
      if (!stepper) stepper.emplace(graph, false, engine.threads());
      // earliest max= finish(level) (max).(+) A, where every edge weighs 0
      stepper->set_frontier(nodes, [&](size_t i) { return finish(nodes[i]); });
      stepper->multiply(GrB_MAX_PLUS_SEMIRING_INT64, hold_until);
    } else {
      for (const Node node : nodes) {
        for (const Node next : graph[node]) hold_until(next, finish(node));
      }
    }
  }

  // Of equally heavy chains, the one whose nodes come first in the input. It runs on to a node with no successor.
  Nodes previous(graph.size(), kNoNode);
  Node last = kNoNode;
  for (Node node = 0; node < graph.size(); ++node) {
    for (const Node next : graph[node]) {
      if (previous[next] == kNoNode && finish(node) == earliest[next]) previous[next] = node;
    }
    if (graph[node].empty() && (last == kNoNode || finish(node) > finish(last))) last = node;
  }
  Nodes path;
  for (; last != kNoNode; last = previous[last]) path.push_back(last);
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace tu::tsort
