// Kahn's algorithm, a level at a time, in GNU tsort's order. O(nodes + edges), plus sorting the roots.
//
// The roots come sorted by their bytes. A node's edges are then visited in reverse input order, and a
// successor joins the queue when its last incoming edge is visited.
#pragma once

#include "algorithms/engine.h"
#include "graph/cycles.h"

namespace tu::tsort {

// The levels. Nodes on or behind a cycle are left out. May drop `graph`'s repeated edges.
Groups peel(Adjacency& graph, const Names& names, Engine& engine);

void sort_by_name(std::span<Node> nodes, const Names& names);

}  // namespace tu::tsort
