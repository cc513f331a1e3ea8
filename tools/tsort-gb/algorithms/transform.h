// Turns the graph that was read into the one that was asked for.
#pragma once

#include "algorithms/engine.h"
#include "graph/cycles.h"
#include "model/graph.h"

namespace tu::tsort {

struct Neighbourhood {
  std::vector<std::string> ancestors_of;
  std::vector<std::string> descendants_of;
  std::optional<int> depth;

  bool wanted() const { return !ancestors_of.empty() || !descendants_of.empty(); }
};

void reverse_edges(Graph& graph);
void keep_neighbourhood(Graph& graph, const Neighbourhood& around, Engine& engine);

// In microseconds, by node.
LargeVector<int64_t> times_of(const Graph& graph, Micros if_unknown);

// For an acyclic graph with these levels. Both drop the repeated edges of `successors`.
void keep_needed_edges(Graph& graph, Adjacency& successors, const Groups& levels, Engine& engine);
void keep_critical_path(Graph& graph, Adjacency& successors, const Groups& levels, Engine& engine);

}  // namespace tu::tsort
