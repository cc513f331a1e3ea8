// Breadth-first search. O(nodes + edges).
#include "algorithms/level_matrix.h"
#include "algorithms/queries.h"

namespace tu::tsort {

void reach(const Adjacency& graph, std::span<const Node> starts, size_t depth, Engine& engine,
           std::vector<bool>& reached) {
  std::vector<bool> seen(graph.size());
  Nodes next;
  const auto visit = [&](Node node, uint32_t /*value*/ = 0) {
    if (!seen[node]) next.push_back(node);
    seen[node] = reached[node] = true;
  };
  for (const Node start : starts) visit(start);

  Nodes frontier;
  for (; depth > 0 && !next.empty(); --depth) {
    frontier.swap(next);
    next.clear();
    if (engine.step_on_graphblas(frontier.size(), Engine::kNever)) {
      grb::start(engine.threads());
      // next = frontier (any).pair L. `seen` is no mask, because GraphBLAS would read all of it at every level.
      grb::LevelMatrix<uint32_t>(graph, frontier, false, [](Node) { return 0U; }).multiply(GxB_ANY_PAIR_UINT32, visit);
    } else {
      for (const Node node : frontier) {
        for (const Node successor : graph[node]) visit(successor);
      }
    }
  }
}

}  // namespace tu::tsort
