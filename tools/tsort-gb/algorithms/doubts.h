// A transitive reduction in progress, and the two ways of settling the edges that are still in doubt.
#pragma once

#include "algorithms/engine.h"
#include "graph/cycles.h"

namespace tu::tsort {

enum class Verdict : uint8_t { in_doubt, needed, redundant };

// The nodes are renumbered so that every edge leads to a higher number, and each row is ascending.
struct Doubts {
  Adjacency successors;
  Adjacency predecessors;
  LargeVector<Verdict> verdicts;  // for each edge of `successors`
  Nodes tier_ends;                // no edge joins two nodes of one tier
};

// A search from both ends of each edge. It gives up, leaving the rest in doubt, if it is on course to take more than
// `budget` steps in all.
void settle_by_search(Doubts& doubts, double budget, unsigned threads);

// Rows of `words` words say which of that many heads each node reaches. O(edges * heads / 64) time at worst.
void settle_by_sweeps(Doubts& doubts, Engine& engine, size_t words);
// What settle_by_sweeps() would cost, in steps of the search.
double cost_of_sweeps(const Doubts& doubts, size_t words);

}  // namespace tu::tsort
