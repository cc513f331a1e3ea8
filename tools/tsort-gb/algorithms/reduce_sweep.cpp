// The heads of the edges in doubt are taken in blocks. For each block, a row of bits says which of its heads a node
// reaches. The rows are filled from the last tier back, and only between the block's first tail and its last head.
#include <algorithm>

#include "algorithms/bit_rows.h"
#include "algorithms/doubts.h"
#include "memory/prefetch.h"

namespace tu::tsort {
namespace {

// From this many edges in a tier, a product shared among threads is quicker than the loop (docs/benchmarks.md).
constexpr size_t kCrossover = 100'000;

struct Block {
  Nodes heads;
  Node first = kNoNode;  // of the tails
  Node end() const { return heads.back() + 1; }
};

std::vector<Block> blocks_of(const Doubts& doubts, size_t words) {
  const Adjacency& graph = doubts.successors;
  Nodes first_tail(graph.size(), kNoNode);
  for (Node tail = graph.size(); tail-- > 0;) {
    for (uint32_t edge = graph.offsets()[tail]; edge < graph.offsets()[tail + 1]; ++edge) {
      if (doubts.verdicts[edge] == Verdict::in_doubt) first_tail[graph.targets()[edge]] = tail;
    }
  }
  std::vector<Block> blocks;
  for (Node head = 0; head < graph.size(); ++head) {
    if (first_tail[head] == kNoNode) continue;
    if (blocks.empty() || blocks.back().heads.size() == 64 * words) blocks.emplace_back();
    blocks.back().heads.push_back(head);
    blocks.back().first = std::min(blocks.back().first, first_tail[head]);
  }
  return blocks;
}

void add_row(uint64_t* __restrict to, const uint64_t* __restrict from, size_t words) {
  for (size_t word = 0; word < words; ++word) to[word] |= from[word];
}

class Sweeper {
 public:
  Sweeper(Doubts& doubts, Engine& engine, size_t words)
      : doubts_(doubts),
        graph_(doubts.successors),
        engine_(engine),
        words_(words),
        bit_(graph_.size(), kNoNode),
        rows_(graph_.size(), words) {}

  void sweep(const Block& block) {
    first_ = block.first;
    end_ = block.end();
    for (uint32_t bit = 0; bit < block.heads.size(); ++bit) bit_[block.heads[bit]] = bit;
    auto tier = std::ranges::lower_bound(doubts_.tier_ends, end_);
    for (Node end = end_; end > first_;) {
      const Node begin = tier == doubts_.tier_ends.begin() ? first_ : std::max(first_, *--tier);
      const size_t edges = graph_.offsets()[end] - graph_.offsets()[begin];
      const bool by_product = engine_.step_on_graphblas(edges, engine_.threads() > 1 ? kCrossover : Engine::kNever);
      if (by_product) gather_by_product(begin, end);
      for (Node node = begin; node < end; ++node) {
        if (!by_product) gather(node, end);
        judge(node, block.heads.front());
      }
      end = begin;
    }
    for (const Node head : block.heads) bit_[head] = kNoNode;
  }

 private:
  uint64_t* row(Node node) const { return rows_[node - first_]; }

  // A redundant edge adds nothing to what its tail reaches.
  template <class Visit>
  void each_useful_successor(Node node, const Visit& visit) const {
    const uint32_t last = graph_.offsets()[node + 1];
    for (uint32_t edge = graph_.offsets()[node]; edge < last && graph_.targets()[edge] < end_; ++edge) {
      if (doubts_.verdicts[edge] != Verdict::redundant) visit(graph_.targets()[edge]);
    }
  }

  void gather(Node node, Node tier_end) {
    constexpr Node kAhead = 3;
    if (node + kAhead < tier_end)
      each_useful_successor(node + kAhead, [this](Node next) { prefetch(row(next), words_ * sizeof(uint64_t)); });
    uint64_t* own = row(node);
    std::fill_n(own, words_, 0);
    each_useful_successor(node, [&, words = words_](Node next) { add_row(own, row(next), words); });
  }

  // The node's row holds what its successors reach. This settles its edges, and adds the successors themselves.
  void judge(Node node, Node first_head) {
    uint64_t* own = row(node);
    const std::span<const Node> successors = graph_[node];
    if (successors.empty() || successors.back() < first_head) return;
    for (auto next = std::ranges::lower_bound(successors, first_head); next != successors.end() && *next < end_;
         ++next) {
      const uint32_t bit = bit_[*next];
      if (bit == kNoNode) continue;
      const uint64_t mask = uint64_t{1} << bit % 64;
      const size_t edge = graph_.offsets()[node] + static_cast<size_t>(next - successors.begin());
      doubts_.verdicts[edge] = (own[bit / 64] & mask) != 0 ? Verdict::redundant : Verdict::needed;
      own[bit / 64] |= mask;
    }
  }

  void gather_by_product(Node begin, Node end) {
    grb::start(engine_.threads());
    rows_.gather(begin - first_, end - first_, graph_.offsets()[end] - graph_.offsets()[begin],
                 [this, first = first_](size_t own, const auto& visit) {
                   each_useful_successor(static_cast<Node>(first + own), [&](Node next) { visit(next - first); });
                 });
  }

  Doubts& doubts_;
  const Adjacency& graph_;
  Engine& engine_;
  size_t words_;

  // The block in hand: each head's bit, and the nodes that its rows span.
  LargeVector<uint32_t> bit_;
  grb::BitRows rows_;
  Node first_ = 0;
  Node end_ = 0;
};

}  // namespace

double cost_of_sweeps(const Doubts& doubts, size_t words) {
  const std::span<const uint32_t> offsets = doubts.successors.offsets();
  double rows = 0;
  for (const Block& block : blocks_of(doubts, words))
    rows += static_cast<double>(block.end() - block.first) + (offsets[block.end()] - offsets[block.first]);
  return rows * (1 + static_cast<double>(words) / 8);
}

void settle_by_sweeps(Doubts& doubts, Engine& engine, size_t words) {
  const std::vector<Block> blocks = blocks_of(doubts, words);
  if (blocks.empty()) return;
  Sweeper sweeper(doubts, engine, std::min(words, (blocks.front().heads.size() + 63) / 64));
  for (const Block& block : blocks) sweeper.sweep(block);
}

}  // namespace tu::tsort
