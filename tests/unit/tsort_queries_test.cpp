#include <algorithm>
#include <set>

#include "algorithms/queries.h"
#include "algorithms/sorted.h"
#include "readers/readers.h"
#include "support.h"
#include "writers/writers.h"

namespace tu::tsort {
namespace {

constexpr std::array kChoices{Engine::Choice::queue, Engine::Choice::graphblas};

// Every edge leads to a higher number, so the plain implementations can go through the nodes in order.
struct RandomDag {
  explicit RandomDag(unsigned seed) : dice(seed), size(1 + dice.below(seed % 10 == 0 ? 400 : 40)) {
    Edges edges;
    for (size_t left = dice.below(4 * size); left > 0; --left) {
      const Node a = dice.below(size);
      const Node b = dice.below(size);
      if (a != b) edges.push_back({std::min(a, b), std::max(a, b)});
    }
    graph = Adjacency(size, edges);
    graph.drop_repeats();
    Names names;
    for (Node node = 0; node < size; ++node) names.intern(std::to_string(node));
    Engine engine(Engine::Choice::queue, 1);
    levels = sort_graph(graph, names, engine).levels;
  }

  Dice dice;
  Node size;
  Adjacency graph;
  Groups levels;
};

TEST(Queries, ReachAgreesWithPlainDistances) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    RandomDag dag(seed);
    const Nodes starts{dag.dice.below(dag.size), dag.dice.below(dag.size)};
    const size_t depth = seed % 2 == 0 ? 1000 : dag.dice.below(4);
    std::vector<size_t> distance(dag.size, 5000);
    std::vector<bool> expected;
    for (Node node = 0; node < dag.size; ++node) {
      if (std::ranges::count(starts, node) > 0) distance[node] = 0;
      for (const Node next : dag.graph[node]) distance[next] = std::min(distance[next], distance[node] + 1);
      expected.push_back(distance[node] <= depth);
    }
    for (const auto choice : kChoices) {
      Engine engine(choice, 2);
      std::vector<bool> reached(dag.size);
      reach(dag.graph, starts, depth, engine, reached);
      ASSERT_EQ(reached, expected) << seed;
    }
  }
}

TEST(Queries, TheCriticalPathIsAChainOfTheGreatestWeight) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    RandomDag dag(seed);
    std::vector<int64_t> weights;
    std::vector<int64_t> finish(dag.size);
    for (Node node = 0; node < dag.size; ++node) {
      finish[node] += weights.emplace_back(dag.dice.below(5));
      for (const Node next : dag.graph[node]) finish[next] = std::max(finish[next], finish[node]);
    }
    std::set<Nodes> paths;
    for (const auto choice : kChoices) {
      Engine engine(choice, 2);
      const Nodes& path = *paths.insert(critical_path(dag.graph, dag.levels, weights, engine)).first;
      int64_t total = 0;
      for (size_t i = 0; i < path.size(); ++i) {
        total += weights[path[i]];
        ASSERT_TRUE(i == 0 || std::ranges::count(dag.graph[path[i - 1]], path[i]) == 1) << seed;
      }
      ASSERT_EQ(total, std::ranges::max(finish)) << seed;
    }
    ASSERT_EQ(paths.size(), 1U) << seed;
  }
}

TEST(Queries, ReductionAgreesWithAPlainClosure) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomDag dag(seed);
    std::vector<std::set<Node>> below(dag.size);
    std::vector<bool> expected(dag.graph.edge_count());
    for (Node node = dag.size; node-- > 0;) {
      for (const Node next : dag.graph[node]) below[node].insert(below[next].begin(), below[next].end());
      size_t edge = dag.graph.offsets()[node];
      for (const Node next : dag.graph[node]) expected[edge++] = !below[node].insert(next).second;
    }
    for (const auto choice : kChoices) {
      for (const size_t words : {1U, 8U}) {
        for (const double search_share : {0.0, 0.5, 1e9}) {  // sweeps alone, both, and searches alone
          Engine engine(choice, 2);
          ASSERT_EQ(redundant_edges(dag.graph, dag.levels, engine, {words, search_share}), expected) << seed;
        }
      }
    }
  }
}

std::vector<int64_t> plain_impact(const Adjacency& graph, std::span<const int64_t> weights) {
  std::vector<int64_t> amounts(graph.size());
  for (Node start = 0; start < graph.size(); ++start) {
    std::vector<bool> is_reached(graph.size());
    is_reached[start] = true;
    for (std::vector<Node> ahead{start}; !ahead.empty();) {
      const Node node = ahead.back();
      ahead.pop_back();
      for (const Node next : graph[node]) {
        if (is_reached[next]) continue;
        is_reached[next] = true;
        amounts[start] += weights[next];
        ahead.push_back(next);
      }
    }
  }
  return amounts;
}

// The graphs range from deep to shallow and from chains to thickets, and a third have cycles.
TEST(Queries, ImpactAgreesWithASearchFromEachNode) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Node size = 1 + dice.below(seed % 5 == 0 ? 1200 : 60);
    const Node span = 1 + dice.below(seed % 2 == 0 ? 12 : size);
    Edges edges;
    for (size_t left = dice.below(6 * size); left > 0; --left) {
      const Node from = dice.below(size);
      const Node to = std::min<Node>(from + 1 + dice.below(span), size - 1);
      edges.push_back(seed % 3 == 0 && dice.below(20) == 0 ? Edge{to, from} : Edge{from, to});
    }
    std::vector<int64_t> weights(size, 1);
    for (int64_t& weight : weights) weight = seed % 4 == 0 ? weight : int64_t{dice.below(3)} << dice.below(40);
    const Adjacency graph(size, edges);
    const std::vector<int64_t> expected = plain_impact(graph, weights);
    for (const ImpactSettings& settings : {ImpactSettings(), {.most_words = 1}, {.memory = 1}}) {
      const LargeVector<int64_t> amounts = impact(graph, weights, 1 + seed % 3, settings);
      ASSERT_EQ(std::vector(amounts.begin(), amounts.end()), expected) << seed;
    }
  }
}

// Large enough for threads, for several blocks, and for levels both wide and narrow.
TEST(Queries, EveryWayAgreesOnALargerGraph) {
  constexpr Node kSize = 5000;
  Dice dice(1);
  Edges edges;
  Names names;
  for (Node node = 0; node < kSize; ++node) {
    names.intern(std::to_string(node));
    for (int i = 0; node > 0 && i < 4; ++i) edges.push_back({dice.below(node), node});
  }
  Adjacency graph(kSize, edges);
  graph.drop_repeats();
  Engine queue(Engine::Choice::queue, 2);
  Engine algebra(Engine::Choice::graphblas, 2);
  const Groups levels = sort_graph(graph, names, queue).levels;
  EXPECT_EQ(sort_graph(graph, names, algebra).levels.nodes, levels.nodes);
  const std::vector<int64_t> weights(kSize, 1);
  EXPECT_EQ(critical_path(graph, levels, weights, algebra), critical_path(graph, levels, weights, queue));
  const std::vector<bool> searched = redundant_edges(graph, levels, queue, {8, 1e9});
  EXPECT_GT(std::count(searched.begin(), searched.end(), true), 0);
  EXPECT_EQ(redundant_edges(graph, levels, queue, {8, 0}), searched);
  EXPECT_EQ(redundant_edges(graph, levels, algebra, {32, 0}), searched);
}

TEST(Queries, ReducingAChainWithShortcutsSweepsNothing) {
  constexpr Node kSize = 20'000;
  Edges edges;
  Groups levels;
  for (Node node = 0; node < kSize; ++node) {
    levels.nodes.push_back(node);
    levels.end_group();
    if (node > 0) edges.push_back({node - 1, node});
    if (node > 1) edges.push_back({0, node});
  }
  Engine engine(Engine::Choice::automatic, 1);
  const std::vector<bool> redundant = redundant_edges(Adjacency(kSize, edges), levels, engine);
  EXPECT_EQ(std::count(redundant.begin(), redundant.end(), true), kSize - 2);
  EXPECT_EQ(engine.queue_steps() + engine.graphblas_steps(), 0U);
}

std::set<std::pair<std::string, std::string>> contents_of(const Graph& graph) {
  std::set<std::pair<std::string, std::string>> contents;
  for (Node node = 0; node < graph.names.size(); ++node) contents.emplace(graph.names[node], "");
  for (const Edge& edge : graph.edges) contents.emplace(graph.names[edge.from], graph.names[edge.to]);
  return contents;
}

TEST(Writers, WhatIsWrittenReadsBackTheSame) {
  const std::vector<std::string> pieces{"a",  "b",  "c",  "d",    "digraph", "{", "}",       "node",        " ",
                                        "\\", "\"", "\n", "\r",   "$",       "#", ":",       "%",           "=",
                                        ".",  "/",  ",",  "\xE9", "&",       "-", "include", "\xEF\xBB\xBF"};
  for (const std::string format : {"pairs", "dot", "tasks", "make"}) {
    size_t written = 0;
    for (unsigned seed = 0; seed < 1500; ++seed) {
      Dice dice(seed);
      Graph graph{.files = {"in"}, .only_pairs = false};
      for (int i = 0; i < 3; ++i) {
        std::string name;
        for (size_t left = 1 + dice.below(3); left > 0; --left) name += pieces[dice.below(pieces.size())];
        const Node node = graph.add_node(name, 1);
        if (node > 0 && dice.below(3) > 0) graph.add_edge(dice.below(node), node, 1);
      }
      Adjacency successors(graph.names.size(), graph.edges);
      Engine engine(Engine::Choice::queue, 1);
      const Sorted sorted = sort_graph(successors, graph.names, engine);
      Output out(-1);
      if (error_of([&] { writer_for(format).write({graph, sorted.levels, '\n'}, out); }) != "no error") {
        ASSERT_EQ(out.buffer(), "");
        continue;
      }
      ++written;
      Graph again;
      TextInput input = text_input(out.buffer(), format == "make" ? "Makefile" : "in");
      ASSERT_NO_THROW(read_input(input, {}, again)) << out.buffer();
      ASSERT_EQ(contents_of(again), contents_of(graph)) << out.buffer();
    }
    EXPECT_GT(written, 150U) << format;
  }
}

}  // namespace
}  // namespace tu::tsort
