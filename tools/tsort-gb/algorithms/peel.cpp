#include "algorithms/peel.h"

#include <algorithm>
#include <cwchar>
#include <optional>
#include <utility>

#include "algorithms/level_matrix.h"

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

// The same step by two products. A queue visits one edge at each tick of a clock, and releases a node at the last of
// its edges, so:
//   lacking += clock (+).pair L     counts up to 0 as a node's predecessors arrive
//   tick  max= clock (max).(+) L    since an edge's value is its place in the level's visits
class AlgebraicPeel {
 public:
  AlgebraicPeel(const Adjacency& graph, const Counts& waiting)
      : graph_(graph), lacking_(graph.size()), ticks_(graph.size()) {
    grb::start(1);  // threads would contend for the one vector
    for (Node node = 0; node < graph.size(); ++node) {
      lacking_[node] = waiting[node] == 0 ? kReleased : 0 - waiting[node];
      ticks_[node] = 0;
    }
  }

  size_t step(Nodes& order, size_t first, size_t last) {
    const std::span<const Node> level = std::span(order).subspan(first, last - first);
    const Rows rows(graph_, level, true, [this](Node) { return clock_; });
    Node* released = order.data() + last;
    last += rows.is_wide() ? wide_step(rows, released) : narrow_step(rows, released);
    clock_ += static_cast<uint32_t>(rows.edges());
    return last;
  }

 private:
  using Rows = grb::LevelMatrix<uint32_t>;
  static constexpr uint32_t kReleased = 1;

  size_t narrow_step(const Rows& rows, Node* released) {
    rows.multiply(GxB_PLUS_PAIR_UINT32, [this](Node node, uint32_t arrived) { lacking_[node] += arrived; });
    std::vector<std::pair<uint32_t, Node>> by_tick;
    rows.multiply(GrB_MAX_PLUS_SEMIRING_UINT32, [&](Node node, uint32_t tick) {
      if (lacking_[node] == 0) by_tick.emplace_back(tick, node);
    });
    std::ranges::sort(by_tick);
    for (const auto& [tick, node] : by_tick) {
      lacking_[node] = kReleased;
      *released++ = node;
    }
    return by_tick.size();
  }

  size_t wide_step(const Rows& rows, Node* released) {
    const uint32_t first_tick = clock_ + 1;
    rows.accumulate(lacking_, GrB_PLUS_UINT32, GxB_PLUS_PAIR_UINT32);
    rows.accumulate(ticks_, GrB_MAX_UINT32, GrB_MAX_PLUS_SEMIRING_UINT32);

    // No two nodes have one tick, so putting each in its place sorts them.
    at_tick_.assign(rows.edges(), kNoNode);
    static_assert(sizeof(wchar_t) == sizeof(uint32_t));  // wmemchr is the C library's vectorised search for one
    auto* const begin = reinterpret_cast<wchar_t*>(&lacking_[0]);
    wchar_t* const end = begin + graph_.size();
    for (wchar_t* at = begin; (at = std::wmemchr(at, 0, static_cast<size_t>(end - at))) != nullptr; ++at) {
      const auto node = static_cast<Node>(at - begin);
      lacking_[node] = kReleased;
      at_tick_[ticks_[node] - first_tick] = node;
    }
    size_t count = 0;
    for (const Node node : at_tick_) {
      released[count] = node;
      count += node != kNoNode ? 1 : 0;
    }
    return count;
  }

  const Adjacency& graph_;
  grb::Array<uint32_t> lacking_;
  grb::Array<uint32_t> ticks_;
  Nodes at_tick_;
  uint32_t clock_ = 0;
};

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
  const bool by_algebra = engine.prefers_graphblas(graph.size(), Engine::kNever) && graph.size() > 0;
  if (by_algebra) graph.drop_repeats();
  Counts waiting = graph.in_degrees();
  std::optional<AlgebraicPeel> algebra;
  if (by_algebra) algebra.emplace(graph, waiting);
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
    const size_t end = engine.step_on_graphblas(last - first, Engine::kNever) && algebra
                           ? algebra->step(order, first, last)
                           : queue_step(graph, waiting, order, first, last);
    first = std::exchange(last, end);
  }
  order.resize(last);
  return levels;
}

}  // namespace tu::tsort
