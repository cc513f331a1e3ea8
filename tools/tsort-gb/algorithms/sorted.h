// A graph in order, cyclic or not.
#pragma once

#include "algorithms/engine.h"
#include "graph/cycles.h"
#include "model/graph.h"

namespace tu::tsort {

enum class Order { gnu, input, name };

struct Sorted {
  // Every node. The members of a cyclic component share a level; all other edges lead to a later one.
  Groups levels;
  Groups cycles;
};

Sorted sort_graph(Adjacency& successors, const Names& names, Engine& engine);
void order_levels(Groups& levels, Order order, const Names& names);

// Writes each cycle to stderr, with the place of each edge where that is known.
void report_cycles(const Graph& graph, const Groups& cycles);

}  // namespace tu::tsort
