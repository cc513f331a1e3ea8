// A smaller, acyclic graph that has the same answers to "what follows from this node?".
//
// Its nodes are strands. A strand is a row of strongly connected components in which each leads only to the next, and
// the next is reached only from it. So whatever reaches one node of a strand from outside reaches them all, and a long
// chain is a single strand.
#pragma once

#include "graph/cycles.h"

namespace tu::tsort {

struct Strands {
  // They are numbered by level, which is the length of the longest path from a strand to one that leads nowhere.
  LargeVector<uint32_t> level_ends;
  Adjacency successors;  // each row ascends
  LargeVector<int64_t> weights;

  // For each node of the original graph.
  Nodes strand_of;
  LargeVector<int64_t> following_within;  // the weight of its descendants in its own strand
};

Strands find_strands(const Adjacency& graph, std::span<const int64_t> weights);

}  // namespace tu::tsort
