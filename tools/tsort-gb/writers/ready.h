// The --ready protocol, which is that of Python's graphlib: get_ready() on stdout and done() on stdin.
#pragma once

#include "algorithms/sorted.h"

namespace tu::tsort {

// Returns when every node is done. The graph is acyclic, and `roots` is its first level.
void serve_ready(const Names& names, const Adjacency& successors, std::span<const Node> roots, Order order,
                 char terminator);

}  // namespace tu::tsort
