// Longest paths in the max-plus algebra, one level at a time. O(nodes + edges).
#include <algorithm>

#include "algorithms/level_matrix.h"
#include "algorithms/queries.h"

namespace tu::tsort {

Nodes critical_path(const Adjacency& graph, const Groups& levels, std::span<const int64_t> weights, Engine& engine) {
  grb::Array<int64_t> earliest(graph.size());  // the weight of the heaviest chain that leads to the node
  std::fill_n(&earliest[0], graph.size(), 0);
  const auto finish = [&](Node node) { return capped_sum(earliest[node], weights[node]); };
  const auto hold_until = [&earliest](Node node, int64_t time) { earliest[node] = std::max(earliest[node], time); };

  for (size_t level = 0; level < levels.size(); ++level) {
    const std::span<const Node> nodes = levels[level];
    if (engine.step_on_graphblas(nodes.size(), Engine::kNever)) {
      grb::start(1);  // threads would contend for the one vector
      // earliest max= finish(level) (max).first L
      const grb::LevelMatrix<int64_t> rows(graph, nodes, false, finish);
      if (rows.is_wide()) {
        rows.accumulate(earliest, GrB_MAX_INT64, GrB_MAX_FIRST_SEMIRING_INT64);
      } else {
        rows.multiply(GrB_MAX_FIRST_SEMIRING_INT64, hold_until);
      }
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
