#include "algorithms/sorted.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "algorithms/peel.h"
#include "io/output.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

// Deals the components among the levels that were peeled, each just after the last thing it waits for.
Groups with_components(const Groups& peeled, const Groups& components, const Adjacency& successors) {
  LargeVector<uint32_t> level_of(successors.size(), 0);
  Nodes order;
  order.reserve(successors.size());
  uint32_t depth = 0;
  const auto place = [&](std::span<const Node> group, uint32_t level) {
    for (const Node node : group) {
      for (const Node next : successors[node]) level_of[next] = std::max(level_of[next], level + 1);
    }
    for (const Node node : group) level_of[node] = level;
    order.insert(order.end(), group.begin(), group.end());
    depth = std::max(depth, level + 1);
  };
  for (uint32_t level = 0; level < peeled.size(); ++level) place(peeled[level], level);
  Nodes members;
  for (size_t i = components.size(); i-- > 0;) {
    // In input order, from which the walk that is reported also starts.
    members.assign(components[i].begin(), components[i].end());
    std::rotate(members.begin(), std::min_element(members.begin(), members.end()), members.end());
    uint32_t level = 0;
    for (const Node node : members) level = std::max(level, level_of[node]);
    place(members, level);
  }

  Groups levels;
  levels.ends.assign(depth, 0);
  for (const uint32_t level : level_of) ++levels.ends[level];
  std::exclusive_scan(levels.ends.begin(), levels.ends.end(), levels.ends.begin(), 0U);
  levels.nodes.resize(order.size());
  for (const Node node : order) levels.nodes[levels.ends[level_of[node]]++] = node;
  return levels;
}

void put_name(Output& out, std::string_view name) {
  unsigned unusual = 0;
  for (const char c : name) unusual |= static_cast<unsigned>(c < 0x20 || c >= 0x7F);
  if (unusual != 0) {
    out << printable(name);
  } else {
    out << name;
  }
}

}  // namespace

Sorted sort_graph(Adjacency& successors, const Names& names, Engine& engine) {
  Groups peeled = peel(successors, names, engine);
  if (peeled.nodes.size() == successors.size()) return {std::move(peeled), {}};
  const Groups components = strong_components(successors, peeled.nodes);
  return {with_components(peeled, components, successors), closed_walks(successors, components)};
}

void order_levels(Groups& levels, Order order, const Names& names) {
  for (size_t level = 0; order != Order::gnu && level < levels.size(); ++level) {
    if (order == Order::name) {
      sort_by_name(levels[level], names);
    } else {
      std::ranges::sort(levels[level]);
    }
  }
}

void report_cycles(const Graph& graph, const Groups& cycles) {
  const auto key = [](Node from, Node to) { return uint64_t{from} << 32 | to; };
  std::unordered_map<uint64_t, Location> places;
  const bool located = graph.edge_places.size() == graph.edges.size();
  for (size_t i = 0; located && i < graph.edges.size(); ++i) {
    places.emplace(key(graph.edges[i].from, graph.edges[i].to), graph.edge_places[i]);
  }
  const std::string only_file = graph.files.size() == 1 ? printable(graph.files[0]) + ": " : "";

  Output out(STDERR_FILENO, "stderr");
  for (size_t i = 0; i < cycles.size(); ++i) {
    const std::span<const Node> walk = cycles[i];
    const auto after = [walk](size_t step) { return walk[(step + 1) % walk.size()]; };
    const auto place = [&](size_t step) { return printable(places.at(key(walk[step], after(step))).text()) + ": "; };
    out << "tsort-gb: " << (located ? place(0) : only_file) << "cycle: ";
    for (size_t step = 0; step < walk.size(); ++step) {
      if (step + 16 < walk.size()) {
        graph.names.prefetch_view(walk[step + 16]);
        graph.names.prefetch_bytes(walk[step + 8]);
      }
      put_name(out, graph.names[walk[step]]);
      out << " -> ";
    }
    put_name(out, graph.names[walk[0]]);
    out << '\n';
    for (size_t step = 0; located && step < walk.size(); ++step) {
      out << "  " << place(step) << printable(graph.names[walk[step]]) << " -> " << printable(graph.names[after(step)])
          << '\n';
    }
  }
  out.flush();
}

}  // namespace tu::tsort
