// The questions that can be asked of a graph. Each works a level at a time, and most can hand a wide level to
// GraphBLAS and a narrow one to a plain loop, so that a long chain does not pay for a product at each node.
#pragma once

#include <functional>

#include "algorithms/engine.h"
#include "graph/cycles.h"
#include "model/graph.h"

namespace tu::tsort {

// Marks in `reached` whatever lies at most `depth` edges from `starts`. `graph` has no repeated edge.
void reach(const Adjacency& graph, std::span<const Node> starts, size_t depth, Engine& engine,
           std::vector<bool>& reached);

// The heaviest chain, in order. `graph` is acyclic with no repeated edge, and `levels` are its levels.
Nodes critical_path(const Adjacency& graph, const Groups& levels, std::span<const int64_t> weights, Engine& engine);

struct ReduceTuning {
  size_t block_words = 32;  // of each node's row in a sweep
  double search_share = 1;  // of the sweeps' cost, that searching may take
};
// For each of the same graph's edges, in row order: whether a longer path joins its ends.
std::vector<bool> redundant_edges(const Adjacency& graph, const Groups& levels, Engine& engine,
                                  const ReduceTuning& tuning = {});

struct ImpactSettings {
  size_t memory = size_t{256} << 20;  // for the rows of all threads, unless one word for each node is more
  size_t most_words = 32;             // of a row
  std::function<void(size_t done, size_t all)> on_progress = [](size_t /*done*/, size_t /*all*/) {};
};
// For each node, the total weight of the other nodes that it leads to. The graph may have cycles. No weight is
// negative, and their sum fits. It has no plain loop to fall back on, so it takes no Engine.
LargeVector<int64_t> impact(const Adjacency& graph, std::span<const int64_t> weights, unsigned threads,
                            const ImpactSettings& settings = {});

}  // namespace tu::tsort
