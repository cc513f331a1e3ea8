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
  // Returns the outermost maker above this task, or the task itself if it is in no subgraph.
  Node origin_of(Node task) const;
  int depth_of(Node task) const;

  // The place of each task when every subgraph stands straight after its maker, whichever of them joined first.
  // The result is empty where that is the order of the tasks' numbers.
  Nodes places() const;

  // Returns the edges by which each dependant of a maker also waits for the last tasks of its subgraph. `named` are the
  // edges that `deps` give. Throws a TaskError if any other task outside a subgraph depends on a task inside it, since
  // it could have run before the subgraph was known.
  Edges exits(const Adjacency& successors, std::span<const Edge> named, const FileLinks::NameOf& name_of) const;

 private:
  Adjacency members() const;
  std::vector<Node> dependants_outside(Node maker, const Adjacency& successors) const;
  void drop_those_already_waiting(std::vector<Node>& dependants, Node maker, const Adjacency& successors,
                                  const Adjacency& named) const;
  void refuse_unawaited(const Adjacency& successors, const FileLinks::NameOf& name_of) const;

  std::vector<Node> makers_;  // empty until a subgraph has a task
};

}  // namespace tu::run
