#include "graphs/nesting.h"

#include <set>

#include "support.h"

namespace tu::run {
namespace {

std::set<Node> reached_from(Node start, const Adjacency& successors) {
  std::set<Node> reached;
  for (std::vector<Node> open{start}; !open.empty();) {
    const Node task = open.back();
    open.pop_back();
    for (const Node next : successors[task]) {
      if (reached.insert(next).second) open.push_back(next);
    }
  }
  return reached;
}

// Tasks join random makers, and depend on earlier tasks of their own stream.
struct RandomNesting {
  static constexpr Node kTasks = 30;

  explicit RandomNesting(Dice& dice) {
    for (Node task = 0; task < kTasks; ++task) {
      const Node maker = task < 5 ? kNoNode : dice.below(task);
      nesting.add(task, maker);
      if (maker != kNoNode) edges.push_back({maker, task});
      for (Node before = 0; before < task; ++before) {
        if (nesting.maker_of(before) != maker || dice.below(2) == 0) continue;
        named.push_back({before, task});
        edges.push_back({before, task});
      }
    }
  }

  Nesting nesting;
  Edges named;
  Edges edges;
};

TEST(Nesting, WhatDependsOnAMakerComesAfterEveryTaskWithinItAndNothingElseDoes) {
  Dice dice(24);
  for (int round = 0; round < 200; ++round) {
    RandomNesting graph(dice);
    const Adjacency before(RandomNesting::kTasks, graph.edges);
    for (const Edge& edge : graph.nesting.exits(before, graph.named, [](Node) { return "task"; }))
      graph.edges.push_back(edge);
    const Adjacency after(RandomNesting::kTasks, graph.edges);
    for (Node task = 0; task < RandomNesting::kTasks; ++task) {
      std::set<Node> expected = reached_from(task, before);
      for (Node maker = graph.nesting.maker_of(task); maker != kNoNode; maker = graph.nesting.maker_of(maker)) {
        for (const Node later : reached_from(maker, before)) {
          if (!graph.nesting.is_within(later, maker)) expected.insert(later);
        }
      }
      ASSERT_EQ(reached_from(task, after), expected) << "round " << round << ", task " << task;
    }
  }
}

TEST(Nesting, ASubgraphStandsStraightAfterItsMakerWheneverItJoined) {
  Nesting nesting;
  const std::vector<Node> makers{kNoNode, kNoNode, 1, 0, 0, 3};
  for (Node task = 0; task < makers.size(); ++task) nesting.add(task, makers[task]);
  const Nodes places = nesting.places();
  EXPECT_EQ(std::vector<Node>(places.begin(), places.end()), (std::vector<Node>{0, 4, 5, 1, 3, 2}));
}

}  // namespace
}  // namespace tu::run
