// Transitive reduction. The edge u -> v is redundant if another successor of u reaches v.
//
// Two linear tests settle most edges, and every edge of a chain with shortcuts: an edge between neighbouring
// levels is needed, and one from an ancestor in a spanning forest of such edges is not. The rest are settled by a
// search for each, which suits sparse graphs, or where that proves dearer by sweeps with rows of bits.
#include <algorithm>
#include <numeric>
#include <utility>

#include "algorithms/doubts.h"
#include "algorithms/queries.h"

namespace tu::tsort {
namespace {

using Numbers = LargeVector<uint32_t>;

class Forest {
 public:
  Forest(const Adjacency& graph, const Groups& levels)
      : level_(graph.size()), size_(graph.size(), 1), number_(graph.size()) {
    for (uint32_t level = 0; level < levels.size(); ++level) {
      for (const Node node : levels[level]) level_[node] = level;
    }
    Nodes parent(graph.size(), kNoNode);
    for (Node node = 0; node < graph.size(); ++node) {
      for (const Node next : graph[node]) {
        if (level_[next] == level_[node] + 1) parent[next] = node;
      }
    }
    for (auto node = levels.nodes.rbegin(); node != levels.nodes.rend(); ++node) {
      if (parent[*node] != kNoNode) size_[parent[*node]] += size_[*node];
    }
    Numbers next_number(graph.size());
    uint32_t next_root = 0;
    for (const Node node : levels.nodes) {
      uint32_t& supply = parent[node] == kNoNode ? next_root : next_number[parent[node]];
      number_[node] = std::exchange(supply, supply + size_[node]);
      next_number[node] = number_[node] + 1;
    }
  }

  uint32_t level(Node node) const { return level_[node]; }

  Verdict verdict(Node tail, Node head) const {
    if (level_[head] == level_[tail] + 1) return Verdict::needed;
    return number_[head] - number_[tail] < size_[tail] ? Verdict::redundant : Verdict::in_doubt;
  }

 private:
  Numbers level_;
  // A node's descendants are the `size` numbers from its own.
  Numbers size_;
  Numbers number_;
};

// Each node's new number. The tiers go by the longest path to a node less the longest path from it, which tells
// better than its level how far along it lies, and so where the middle of a path is.
Nodes number_by_tiers(const Adjacency& graph, const Groups& levels, const Forest& forest, Nodes& tier_ends) {
  Numbers height(graph.size(), 0);
  for (auto node = levels.nodes.rbegin(); node != levels.nodes.rend(); ++node) {
    for (const Node next : graph[*node]) height[*node] = std::max(height[*node], height[next] + 1);
  }
  // Along an edge the difference grows by at least two.
  const auto tier_of = [&](Node node) { return (forest.level(node) + levels.size() - 1 - height[node]) / 2; };
  tier_ends.assign(levels.size(), 0);
  for (Node node = 0; node < graph.size(); ++node) ++tier_ends[tier_of(node)];
  std::exclusive_scan(tier_ends.begin(), tier_ends.end(), tier_ends.begin(), 0U);
  Nodes numbers(graph.size());
  for (const Node node : levels.nodes) numbers[node] = tier_ends[tier_of(node)]++;
  return numbers;
}

// Its rows are ascending.
Adjacency transposed(const Adjacency& graph, unsigned threads) {
  Edges edges;
  edges.reserve(graph.edge_count());
  for (Node node = 0; node < graph.size(); ++node) {
    for (const Node next : graph[node]) edges.push_back({node, next});
  }
  return {graph.size(), edges, Adjacency::Rows::predecessors, threads};
}

void settle_doubts(const Adjacency& graph, const Groups& levels, const Forest& forest, Engine& engine,
                   const ReduceTuning& tuning, LargeVector<Verdict>& verdicts) {
  Doubts doubts;
  const Nodes numbers = number_by_tiers(graph, levels, forest, doubts.tier_ends);
  Nodes nodes(graph.size());
  for (Node node = 0; node < graph.size(); ++node) nodes[numbers[node]] = node;

  Edges edges;
  edges.reserve(graph.edge_count());
  for (Node tail = 0; tail < graph.size(); ++tail) {
    for (const Node head : graph[nodes[tail]]) edges.push_back({tail, numbers[head]});
  }
  doubts.predecessors = Adjacency(graph.size(), edges, Adjacency::Rows::predecessors, engine.threads());
  edges = Edges();
  doubts.successors = transposed(doubts.predecessors, engine.threads());

  // Calls visit(the edge's position in `graph`, its position in `doubts`).
  Numbers position_of(graph.size());
  const auto each_edge = [&](const auto& visit) {
    for (Node tail = 0; tail < graph.size(); ++tail) {
      uint32_t position = doubts.successors.offsets()[tail];
      for (const Node head : doubts.successors[tail]) position_of[head] = position++;
      position = graph.offsets()[nodes[tail]];
      for (const Node head : graph[nodes[tail]]) visit(position++, position_of[numbers[head]]);
    }
  };
  doubts.verdicts.resize(verdicts.size());
  each_edge([&](uint32_t old_edge, uint32_t edge) { doubts.verdicts[edge] = verdicts[old_edge]; });
  const double budget = tuning.search_share * cost_of_sweeps(doubts, tuning.block_words) * engine.threads();
  settle_by_search(doubts, budget, engine.threads());
  settle_by_sweeps(doubts, engine, tuning.block_words);
  each_edge([&](uint32_t old_edge, uint32_t edge) { verdicts[old_edge] = doubts.verdicts[edge]; });
}

}  // namespace

std::vector<bool> redundant_edges(const Adjacency& graph, const Groups& levels, Engine& engine,
                                  const ReduceTuning& tuning) {
  const Forest forest(graph, levels);
  LargeVector<Verdict> verdicts;
  verdicts.reserve(graph.edge_count());
  for (Node node = 0; node < graph.size(); ++node) {
    for (const Node next : graph[node]) verdicts.push_back(forest.verdict(node, next));
  }
  if (std::ranges::count(verdicts, Verdict::in_doubt) > 0)
    settle_doubts(graph, levels, forest, engine, tuning, verdicts);
  std::vector<bool> redundant(verdicts.size());
  for (size_t edge = 0; edge < verdicts.size(); ++edge) redundant[edge] = verdicts[edge] == Verdict::redundant;
  return redundant;
}

}  // namespace tu::tsort
