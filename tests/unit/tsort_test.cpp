#include <algorithm>
#include <numeric>

#include "algorithms/sorted.h"
#include "process/helper.h"
#include "readers/readers.h"
#include "support.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

// Acyclic, with repeated pairs, lone nodes, long shared prefixes, high bytes and every kind of white space.
std::string random_pairs(Dice& dice, size_t nodes, size_t edges) {
  std::vector<std::string> names;
  const std::vector<std::string> prefixes{"", "a", "Z", "\xC3\xA9", "\xFF", "some/long/shared/prefix/", "\v"};
  for (size_t i = 0; i < nodes; ++i)
    names.push_back(prefixes[dice.below(prefixes.size())] + std::to_string(i * 7919 % 100'003));
  const std::vector<std::string> gaps{" ", "\t", "\n", "  ", "\n\n"};
  std::string text;
  for (size_t i = 0; i < edges; ++i) {
    const size_t a = dice.below(nodes);
    const size_t b = dice.below(nodes);
    text +=
        names[std::min(a, b)] + gaps[dice.below(gaps.size())] + names[std::max(a, b)] + gaps[dice.below(gaps.size())];
  }
  return text;
}

std::string our_order(const std::string& text, Engine::Choice choice, unsigned threads) {
  Graph graph;
  TextInput input = text_input(text);
  read_input(input, {.threads = threads}, graph);
  Engine engine(choice, threads);
  Adjacency successors(graph.names.size(), graph.edges, Adjacency::Rows::successors, threads);
  std::string order;
  const Sorted sorted = sort_graph(successors, graph.names, engine);
  for (const Node node : sorted.levels.nodes) order.append(graph.names[node]).append("\n");
  EXPECT_EQ(engine.graphblas_steps(), choice == Engine::Choice::graphblas ? sorted.levels.size() : 0);
  return order;
}

TEST(Sort, EveryEngineAndThreadCountGivesGnuTsortsBytes) {
  for (unsigned seed = 0; seed < 153; ++seed) {
    Dice dice(seed);
    // The last few are large enough for several chunks, threads, and growth of the table.
    const std::string text =
        seed < 150 ? random_pairs(dice, 1 + dice.below(60), dice.below(150)) : random_pairs(dice, 40'000, 120'000);
    const Captured gnu = capture({.argv = {"tsort"}}, text);
    ASSERT_EQ(gnu.status, 0) << gnu.err;
    for (const auto choice : {Engine::Choice::automatic, Engine::Choice::queue, Engine::Choice::graphblas}) {
      for (const unsigned threads : {1U, 2U, 5U})
        ASSERT_TRUE(our_order(text, choice, threads) == gnu.out) << "seed " << seed;
    }
  }
}

TEST(Pairs, AnErrorFarIntoALargeInputNamesItsLine) {
  std::string text;
  for (int i = 0; i < 300'000; ++i) text += sformat("n{} n{}\r\n", i, i + 1);
  const auto error_for = [](const std::string& input) {
    return error_of([&] { our_order(input, Engine::Choice::queue, 3); });
  };
  EXPECT_TRUE(error_for(text + "\nodd\n\n").starts_with("in:300002: odd number of names: 'odd'"));
  EXPECT_TRUE(error_for(text + std::string("a\0b c\n", 6) + text).starts_with("in:300001: a NUL"));
}

}  // namespace
}  // namespace tu::tsort
