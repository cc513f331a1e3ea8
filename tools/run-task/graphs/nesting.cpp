#include "graphs/nesting.h"

#include <algorithm>
#include <unordered_set>

namespace tu::run {

constexpr size_t kMostExits = 10'000'000;

bool Nesting::is_within(Node task, Node maker) const {
  Node above = maker_of(task);
  while (above != kNoNode && above > maker) above = maker_of(above);
  return above == maker;
}

Node Nesting::origin_of(Node task) const {
  while (maker_of(task) != kNoNode) task = maker_of(task);
  return task;
}

int Nesting::depth_of(Node task) const {
  int depth = 0;
  for (; maker_of(task) != kNoNode; task = maker_of(task)) ++depth;
  return depth;
}

// Returns edges from each maker to the tasks of its own subgraph, without those of nested subgraphs.
Adjacency Nesting::members() const {
  Edges edges;
  for (Node task = 0; task < makers_.size(); ++task) {
    if (makers_[task] != kNoNode) edges.push_back({makers_[task], task});
  }
  return {static_cast<Node>(makers_.size()), edges};
}

Nodes Nesting::places() const {
  const Adjacency inside = members();
  Nodes places(makers_.size());
  Node next = 0;
  for (Node top = 0; top < makers_.size(); ++top) {
    if (makers_[top] != kNoNode) continue;
    for (std::vector<Node> open{top}; !open.empty();) {
      const Node task = open.back();
      open.pop_back();
      places[task] = next++;
      open.insert(open.end(), inside[task].rbegin(), inside[task].rend());
    }
  }
  return places;
}

std::vector<Node> Nesting::dependants_outside(Node maker, const Adjacency& successors) const {
  std::vector<Node> dependants;
  for (const Node next : successors[maker]) {
    if (!is_within(next, maker)) dependants.push_back(next);
  }
  std::ranges::sort(dependants);
  dependants.erase(std::unique(dependants.begin(), dependants.end()), dependants.end());
  return dependants;
}

void Nesting::refuse_unawaited(const Adjacency& successors, const FileLinks::NameOf& name_of) const {
  // The edges that leave a subgraph, by the outermost maker that they leave.
  std::map<Node, std::vector<Edge>> leaving;
  for (Node task = 0; task < makers_.size(); ++task) {
    for (const Node next : successors[task]) {
      Node left = kNoNode;
      for (Node above = makers_[task]; above != kNoNode && !is_within(next, above); above = makers_[above])
        left = above;
      if (left != kNoNode) leaving[left].push_back({task, next});
    }
  }
  std::vector<Node> awaited(makers_.size(), kNoNode);  // for each task, the last maker that it was found to wait for
  for (const auto& entry : leaving) {
    const Node maker = entry.first;
    std::vector<Node> open = dependants_outside(maker, successors);
    for (const Node task : open) awaited[task] = maker;
    for (const Edge& edge : entry.second) {
      while (awaited[edge.to] != maker && !open.empty()) {
        const Node task = open.back();
        open.pop_back();
        for (const Node next : successors[task]) {
          if (std::exchange(awaited[next], maker) != maker) open.push_back(next);
        }
      }
      if (awaited[edge.to] == maker) continue;
      throw TaskError(std::max(edge.from, edge.to),
                      sformat("{0} needs {1}, but does not wait for the subgraph that has it; give {0} --dep {2}",
                              quote(name_of(edge.to)), quote(name_of(edge.from)), shell_word(name_of(maker))));
    }
  }
}

// A dependant needs no edges from the subgraph's last tasks if it only reads a file of the maker and lies in a later
// subgraph, whose own maker has waited already. Otherwise every task of one stage would follow every task of the stage
// before.
void Nesting::drop_those_already_waiting(std::vector<Node>& dependants, Node maker, const Adjacency& successors,
                                         const Adjacency& named) const {
  const auto is_in_another_subgraph = [&](Node task) {
    return maker_of(task) != kNoNode && !is_within(maker, maker_of(task));
  };
  if (std::ranges::none_of(dependants, is_in_another_subgraph)) return;
  std::unordered_set<Node> later;
  for (std::vector<Node> open = dependants; !open.empty();) {
    const Node task = open.back();
    open.pop_back();
    if (later.insert(task).second) open.insert(open.end(), successors[task].begin(), successors[task].end());
  }
  const std::unordered_set<Node> followers(named[maker].begin(), named[maker].end());
  std::erase_if(dependants, [&](Node task) { return later.contains(maker_of(task)) && !followers.contains(task); });
}

Edges Nesting::exits(const Adjacency& successors, std::span<const Edge> named, const FileLinks::NameOf& name_of) const {
  refuse_unawaited(successors, name_of);
  const Adjacency inside = members();
  const Adjacency named_by(successors.size(), named);
  std::map<Node, std::vector<Node>> last_tasks;  // by maker
  Edges edges;
  for (Node maker = inside.size(); maker-- > 0;) {
    if (inside[maker].empty()) continue;
    std::vector<Node>& last = last_tasks[maker];
    for (const Node task : inside[maker]) {
      const auto goes_on_inside = [&](Node next) { return is_within(next, maker) && !is_within(next, task); };
      if (std::ranges::any_of(successors[task], goes_on_inside)) continue;
      if (inside[task].empty()) last.push_back(task);
      if (!inside[task].empty()) last.insert(last.end(), last_tasks[task].begin(), last_tasks[task].end());
    }
    std::vector<Node> dependants = dependants_outside(maker, successors);
    drop_those_already_waiting(dependants, maker, successors, named_by);
    if (edges.size() + last.size() * dependants.size() > kMostExits) {
      throw TaskError(std::max(inside[maker].front(), dependants.back()),
                      sformat("{} would each wait for {} of subgraphs, which makes over {} edges; end the subgraph "
                              "with one task that depends on its others",
                              counted(dependants.size(), "task"), counted(last.size(), "task"), kMostExits));
    }
    for (const Node next : dependants) {
      for (const Node task : last) edges.push_back({task, next});
    }
  }
  return edges;
}

}  // namespace tu::run
