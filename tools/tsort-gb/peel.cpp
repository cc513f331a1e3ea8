#include "peel.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graphblas.h"

namespace tu::tsort {
namespace {

using Counts = LargeVector<uint32_t>;

// `order` has room for every node, and one more. Each step releases the successors of order[first, last)
// into order[last, ...) and returns the new end.
size_t queue_step(const Adjacency& graph, Counts& waiting, Nodes& order, size_t first, size_t last) {
  size_t end = last;
  for (size_t head = first; head < last; ++head) {
    if (head + 24 < end) {
      __builtin_prefetch(&graph.offsets()[order[head + 24]]);
      __builtin_prefetch(graph[order[head + 12]].data());
      for (const Node soon : graph[order[head + 4]]) __builtin_prefetch(&waiting[soon], 1);
    }
    const std::span<const Node> row = graph[order[head]];
    for (auto next = row.rbegin(); next != row.rend(); ++next) {
      order[end] = *next;
      end += --waiting[*next] == 0 ? 1 : 0;
    }
  }
  return end;
}

size_t algebraic_step(grb::Stepper& stepper, Counts& waiting, Nodes& order, size_t first, size_t last) {
  // frontier(u) = u's place in the level, times 2^32
  stepper.set_frontier(std::span(order).subspan(first, last - first),
                       [](size_t i) { return static_cast<int64_t>(i) << 32; });

  // arrived = frontier (+).pair A: how many of each node's predecessors are in this level
  stepper.multiply(GxB_PLUS_PAIR_INT64,
                   [&waiting](Node node, int64_t arrived) { waiting[node] -= static_cast<uint32_t>(arrived); });

  // key = frontier (max).(+) A: A's values fall along each row, so this is the moment at which a queue
  // would visit the node's last edge
  std::vector<std::pair<int64_t, Node>> released;
  stepper.multiply(GrB_MAX_PLUS_SEMIRING_INT64, [&](Node node, int64_t key) {
    if (waiting[node] == 0) released.emplace_back(key, node);
  });
  std::sort(released.begin(), released.end());
  for (const auto& [key, node] : released) order[last++] = node;
  return last;
}

}  // namespace

// Sorts on eight bytes at a time, held beside each node, so that comparisons do not chase pointers.
void sort_by_name(std::span<Node> nodes, const Names& names) {
  struct Keyed {
    uint64_t key;
    Node node;
  };
  struct Tie {
    size_t first, last, depth;
  };
  if (nodes.size() < 2) return;
  LargeVector<Keyed> keyed(nodes.size());
  for (std::vector<Tie> ties{{0, nodes.size(), 0}}; !ties.empty();) {
    const auto [first, last, depth] = ties.back();
    ties.pop_back();
    for (size_t i = first; i < last; ++i) {
      if (i + 16 < last) {
        names.prefetch_view(nodes[i + 16]);
        names.prefetch_bytes(nodes[i + 8]);
      }
      const std::string_view name = names[nodes[i]];
      uint64_t key = 0;  // no name holds a NUL, so padding with it sorts a prefix first
      for (size_t at = depth; at < depth + 8; ++at)
        key = key << 8 | (at < name.size() ? static_cast<uint8_t>(name[at]) : 0U);
      keyed[i] = {key, nodes[i]};
    }
    std::sort(&keyed[first], keyed.data() + last, [](const Keyed& a, const Keyed& b) { return a.key < b.key; });
    for (size_t run = first, end = first; run < last; run = end) {
      for (; end < last && keyed[end].key == keyed[run].key; ++end) nodes[end] = keyed[end].node;
      if (end - run > 1 && keyed[run].key != 0) ties.push_back({run, end, depth + 8});
    }
  }
}

Groups peel(Adjacency& graph, const Names& names, Engine& engine) {
  std::optional<grb::Stepper> stepper;
  if (engine.prefers_graphblas(graph.size(), Engine::kNever) && graph.size() > 0) {
    graph.drop_repeats();
    stepper.emplace(graph, true, engine.threads());
  }
  Counts waiting = graph.in_degrees();
  Groups levels;
  Nodes& order = levels.nodes;
  order.resize(size_t{graph.size()} + 1);
  size_t last = 0;
  for (Node node = 0; node < graph.size(); ++node) {
    if (waiting[node] == 0) order[last++] = node;
  }
  sort_by_name(std::span(order).first(last), names);

  for (size_t first = 0; first < last;) {
    levels.ends.push_back(static_cast<uint32_t>(last));
    const size_t end = engine.step_on_graphblas(last - first, Engine::kNever) && stepper
                           ? algebraic_step(*stepper, waiting, order, first, last)
                           : queue_step(graph, waiting, order, first, last);
    first = std::exchange(last, end);
  }
  order.resize(last);
  return levels;
}

}  // namespace tu::tsort
