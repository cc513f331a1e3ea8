#include "graph/adjacency.h"

#include <utility>

#include "error/error.h"
#include "sys/parallel.h"

namespace tu {

// A counting sort. Each thread takes one stretch of the edges and has its own cursor into every row.
Adjacency::Adjacency(Node nodes, std::span<const Edge> edges, Rows rows, unsigned threads) {
  if (edges.size() > kMostItems) throw data_error("more edges than the limit of 2147483647");
  const auto row_of = rows == Rows::successors ? &Edge::from : &Edge::to;
  const auto column_of = rows == Rows::successors ? &Edge::to : &Edge::from;
  const unsigned parts = edges.size() < 100'000 ? 1 : std::min(threads, 4U);
  const auto stretch = [&](unsigned part) {
    const size_t first = edges.size() * part / parts;
    return edges.subspan(first, edges.size() * (part + 1) / parts - first);
  };

  std::vector<LargeVector<uint32_t>> cursors(parts);
  run_in_parallel(parts, [&](unsigned part) {
    cursors[part].assign(nodes, 0);
    for (const Edge& edge : stretch(part)) ++cursors[part][edge.*row_of];
  });
  offsets_.resize(size_t{nodes} + 1);
  uint32_t total = 0;
  for (Node node = 0; node < nodes; ++node) {
    offsets_[node] = total;
    for (auto& cursor : cursors) total += std::exchange(cursor[node], total);
  }
  offsets_[nodes] = total;

  targets_.resize(total);
  run_in_parallel(parts, [&](unsigned part) {
    constexpr size_t kAhead = 32;
    const std::span<const Edge> own = stretch(part);
    uint32_t* cursor = cursors[part].data();
    for (size_t i = 0; i < own.size(); ++i) {
      if (i + 2 * kAhead < own.size()) {
        __builtin_prefetch(&cursor[own[i + 2 * kAhead].*row_of]);
        __builtin_prefetch(&targets_[cursor[own[i + kAhead].*row_of]], 1);
      }
      targets_[cursor[own[i].*row_of]++] = own[i].*column_of;
    }
  });
}

LargeVector<uint32_t> Adjacency::in_degrees() const {
  LargeVector<uint32_t> degrees(size(), 0);
  for (const Node target : targets_) ++degrees[target];
  return degrees;
}

void Adjacency::drop_repeats() {
  Nodes last_row(size(), kNoNode);
  uint32_t kept = 0;
  for (Node node = 0; node < size(); ++node) {
    const std::span<const Node> row = (*this)[node];
    offsets_[node] = kept;
    for (const Node target : row) {
      if (std::exchange(last_row[target], node) != node) targets_[kept++] = target;
    }
  }
  offsets_.back() = kept;
  targets_.resize(kept);
}

Nodes topological_order(const Adjacency& graph) {
  LargeVector<uint32_t> waiting = graph.in_degrees();
  Nodes order;
  for (Node node = 0; node < graph.size(); ++node) {
    if (waiting[node] == 0) order.push_back(node);
  }
  for (size_t head = 0; head < order.size(); ++head) {
    for (const Node next : graph[order[head]]) {
      if (--waiting[next] == 0) order.push_back(next);
    }
  }
  return order;
}

}  // namespace tu
