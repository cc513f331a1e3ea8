#include "algorithms/strands.h"

#include <algorithm>
#include <numeric>

namespace tu::tsort {
namespace {

// The edges between different groups, with each group's successors in ascending order and none repeated.
Adjacency between(const Adjacency& graph, const Nodes& group_of, Node groups) {
  Edges edges;
  edges.reserve(graph.edge_count());
  for (Node node = 0; node < graph.size(); ++node) {
    for (const Node next : graph[node]) {
      if (group_of[node] != group_of[next]) edges.push_back({group_of[node], group_of[next]});
    }
  }
  const Adjacency predecessors(groups, edges, Adjacency::Rows::predecessors);
  edges.clear();
  for (Node group = 0; group < groups; ++group) {
    for (const Node before : predecessors[group]) edges.push_back({before, group});
  }
  Adjacency successors(groups, edges);
  successors.drop_repeats();
  return successors;
}

}  // namespace

Strands find_strands(const Adjacency& graph, std::span<const int64_t> weights) {
  // Each component comes after all those that it leads to.
  const Groups components = strong_components(graph, {});
  const auto count = static_cast<Node>(components.size());
  Strands strands{.strand_of = Nodes(graph.size()), .following_within = LargeVector<int64_t>(graph.size())};
  Nodes& group_of = strands.strand_of;
  for (Node component = 0; component < count; ++component) {
    for (const Node node : components[component]) group_of[node] = component;
  }
  const Adjacency condensed = between(graph, group_of, count);
  const LargeVector<uint32_t> ways_in = condensed.in_degrees();

  // The strands are first numbered as they are found, each from its last component back.
  Nodes found_as(count);
  LargeVector<uint32_t> levels;
  LargeVector<int64_t> totals;
  for (Node component = 0; component < count; ++component) {
    const std::span<const Node> next = condensed[component];
    if (next.size() == 1 && ways_in[next[0]] == 1) {
      found_as[component] = found_as[next[0]];
    } else {
      uint32_t level = 0;
      for (const Node each : next) level = std::max(level, levels[found_as[each]] + 1);
      found_as[component] = static_cast<Node>(levels.size());
      levels.push_back(level);
      totals.push_back(0);
    }
    int64_t& total = totals[found_as[component]];
    for (const Node node : components[component]) total += weights[node];
    for (const Node node : components[component]) strands.following_within[node] = total - weights[node];
  }

  LargeVector<uint32_t>& ends = strands.level_ends;
  ends.assign(levels.empty() ? 0 : std::ranges::max(levels) + 1, 0);
  for (const uint32_t level : levels) ++ends[level];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  Nodes numbers(levels.size());
  strands.weights.resize(levels.size());
  for (Node found = 0; found < levels.size(); ++found) {
    numbers[found] = ends[levels[found]]++;
    strands.weights[numbers[found]] = totals[found];
  }
  for (Node& number : found_as) number = numbers[number];
  for (Node& group : group_of) group = found_as[group];
  strands.successors = between(condensed, found_as, static_cast<Node>(numbers.size()));
  return strands;
}

}  // namespace tu::tsort
