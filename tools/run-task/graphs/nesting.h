// Which task's subgraph each task came from, and the order and the edges that follow from that. Pure logic.
//
// Tasks are numbered as they join the graph, so a maker's number is below those of its subgraph.
#pragma once

#include "task/file_links.h"

namespace tu::run {

constexpr int kDeepestSubgraph = 100;

class Nesting {
 public:
  // `maker` is kNoNode for a task of the graph itself.
  void add(Node task, Node maker) {
    if (maker == kNoNode && makers_.empty()) return;
    makers_.resize(task, kNoNode);
    makers_.push_back(maker);
  }

  bool empty() const { return makers_.empty(); }
  Node maker_of(Node task) const { return task < makers_.size() ? makers_[task] : kNoNode; }
  // Whether the task is in the maker's subgraph, at any depth.
  bool is_within(Node task, Node maker) const;
  // The task of the graph itself from which this one came, or else this one.
  Node origin_of(Node task) const;
  int depth_of(Node task) const;

  // The place of each task when every subgraph stands straight after its maker, whichever of them joined first.
  // The result is empty where that is the order of the tasks' numbers.
  Nodes places() const;

  // What depends on a maker also waits for the last tasks of its subgraph. These are the edges for that.
  // Throws a TaskError if another task outside a subgraph depends on one inside it, since that other task could have
  // run before the subgraph was known.
  // `named` are the edges that `deps` give.
  Edges exits(const Adjacency& successors, std::span<const Edge> named, const FileLinks::NameOf& name_of) const;

 private:
  Adjacency members() const;
  std::vector<Node> dependants_outside(Node maker, const Adjacency& successors) const;
  void drop_those_that_wait(std::vector<Node>& dependants, Node maker, const Adjacency& successors,
                            const Adjacency& named) const;
  void refuse_unawaited(const Adjacency& successors, const FileLinks::NameOf& name_of) const;

  std::vector<Node> makers_;  // empty until a subgraph has a task
};

}  // namespace tu::run
