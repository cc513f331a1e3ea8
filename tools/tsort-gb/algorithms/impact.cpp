// How much follows from every node at once: reachability from all sources, on GraphBLAS.
//
// The strands that can be reached are taken in blocks, and each has a bit in its block. For one block, a row of bits
// says which of its strands a strand reaches, itself included. The rows are filled a level at a time, and then weighed.
// Blocks are independent, so each thread takes whole blocks. That keeps every core busy even where the levels are far
// too narrow for one product to be shared.
#include <array>
#include <atomic>
#include <mutex>
#include <numeric>

#include "algorithms/bit_rows.h"
#include "algorithms/queries.h"
#include "algorithms/strands.h"
#include "sys/parallel.h"

namespace tu::tsort {
namespace {

// The weight of each value of each byte of one word of a row.
using WordScale = std::array<std::array<int64_t, 256>, 8>;

// weigh(word, scale) is the weight of the strands whose bits are set. GraphBLAS holds each scale by its address.
void weigh(void* result, const void* bits, const void* scale_address) {
  const uint64_t word = *static_cast<const uint64_t*>(bits);
  const WordScale& scale = **static_cast<const WordScale* const*>(scale_address);
  int64_t sum = 0;
#pragma GCC unroll 8
  for (size_t byte = 0; byte < scale.size(); ++byte) sum += scale[byte][word >> (8 * byte) & 0xFF];
  *static_cast<int64_t*>(result) = sum;
}

// The semiring (+).weigh.
class Weighing {
 public:
  Weighing() {
    static_assert(sizeof(void*) == sizeof(uint64_t));
    grb::check(GrB_BinaryOp_new(&multiply_, weigh, GrB_INT64, GrB_UINT64, GrB_UINT64));
    grb::check(GrB_Semiring_new(&semiring_, GrB_PLUS_MONOID_INT64, multiply_));
  }
  Weighing(const Weighing&) = delete;
  Weighing& operator=(const Weighing&) = delete;
  ~Weighing() {
    GrB_Semiring_free(&semiring_);
    GrB_BinaryOp_free(&multiply_);
  }
  GrB_Semiring get() const { return semiring_; }

 private:
  GrB_BinaryOp multiply_ = nullptr;
  GrB_Semiring semiring_ = nullptr;
};

// For each strand, the highest level of any strand that reaches it, itself included.
LargeVector<uint32_t> highest_levels(const Strands& strands) {
  LargeVector<uint32_t> highest(strands.weights.size(), 0);
  auto level = static_cast<uint32_t>(strands.level_ends.size());
  for (Node strand = strands.successors.size(); strand-- > 0;) {
    while (level > 0 && strand < strands.level_ends[level - 1]) --level;
    highest[strand] = std::max(highest[strand], level);
    for (const Node next : strands.successors[strand]) highest[next] = std::max(highest[next], highest[strand]);
  }
  return highest;
}

// What the blocks have found that each strand reaches, apart from itself.
struct Totals {
  std::mutex mutex;
  LargeVector<int64_t> own;
  LargeVector<int64_t> from_here_on;  // each entry counts for its strand and for all that have higher numbers
};

// One thread's part.
class BlockSweeper {
 public:
  BlockSweeper(const Strands& strands, std::span<const uint32_t> highest, size_t words)
      : strands_(strands), graph_(strands.successors), highest_(highest), rows_(graph_.size(), words), scales_(words) {}

  // `block` ascends. No strand before its first can reach any of it, so the rows start there.
  void sweep(std::span<const Node> block, const Weighing& weighing, Totals& totals) {
    block_ = block;
    first_ = end_ = block.front();
    next_bit_ = 0;
    const auto& ends = strands_.level_ends;
    std::optional<int64_t> reached_by_all;
    for (auto level = std::ranges::upper_bound(ends, first_); level != ends.end() && !reached_by_all; ++level) {
      const Node begin = end_;
      while (end_ < *level) fill_rows_up_to(std::min(*level, end_ + kMostRowsAtOnce));
      if (begin > block.back()) reached_by_all = weight_if_all_reach_the_same(begin, level - ends.begin());
    }
    grb::Array<int64_t> amounts;
    weigh_rows(weighing, amounts);

    const std::lock_guard lock(totals.mutex);
    for (Node strand = first_; strand < end_; ++strand) totals.own[strand] += amounts[strand - first_];
    for (const Node strand : block) totals.own[strand] -= strands_.weights[strand];
    totals.from_here_on[end_] += reached_by_all.value_or(0);
  }

 private:
  // A product's result is copied into the rows, and this many are still in the cache by then.
  static constexpr Node kMostRowsAtOnce = 512;

  // R(level, :) = A(level, :) (bitwise or).(bitwise and) R, and then each strand's own bit.
  void fill_rows_up_to(Node end) {
    rows_.gather(end_ - first_, end - first_, graph_.offsets()[end] - graph_.offsets()[end_],
                 [this](size_t row, const auto& visit) {
                   for (const Node next : graph_[static_cast<Node>(first_ + row)]) {
                     if (next >= first_) visit(next - first_);
                   }
                 });
    end_ = end;
    for (; next_bit_ < block_.size() && block_[next_bit_] < end; ++next_bit_)
      rows_[block_[next_bit_] - first_][next_bit_ / 64] |= uint64_t{1} << next_bit_ % 64;
  }

  // Every higher strand leads to one of this level. So once each of these reaches all of the block that anything higher
  // can, the sweep is over. In a deep graph that happens a few levels above the block.
  std::optional<int64_t> weight_if_all_reach_the_same(Node begin, ptrdiff_t level) {
    int64_t weight = 0;
    // The bit that was lacking in the last level is the most likely to be lacking in this one.
    for (size_t tried = 0; tried < block_.size(); ++tried, suspect_ = suspect_ + 1) {
      suspect_ %= block_.size();
      if (highest_[block_[suspect_]] <= level) continue;
      for (Node strand = begin; strand < end_; ++strand) {
        if ((rows_[strand - first_][suspect_ / 64] >> suspect_ % 64 & 1) == 0) return std::nullopt;
      }
      weight += strands_.weights[block_[suspect_]];
    }
    return weight;
  }

  void set_scales() {
    for (size_t bit = 0; bit < 64 * scales_.size(); ++bit) {
      std::array<int64_t, 256>& scale = scales_[bit / 64][bit % 64 / 8];
      const int64_t weight = bit < block_.size() ? strands_.weights[block_[bit]] : 0;
      const size_t value = size_t{1} << bit % 8;
      for (size_t lower = 0; lower < value; ++lower) scale[value + lower] = scale[lower] + weight;
    }
  }

  // amounts = R (+).weigh scales
  void weigh_rows(const Weighing& weighing, grb::Array<int64_t>& amounts) {
    set_scales();
    grb::Array<uint64_t> addresses(scales_.size());
    for (size_t word = 0; word < scales_.size(); ++word) addresses[word] = reinterpret_cast<uintptr_t>(&scales_[word]);
    const grb::Vector scales(GrB_UINT64, static_cast<Node>(scales_.size()), GxB_FULL);
    grb::check(GxB_Vector_pack_Full(scales.get(), addresses.untyped(), addresses.bytes(), false, nullptr));
    const grb::Vector product(GrB_INT64, end_ - first_, GxB_FULL + GxB_BITMAP);
    rows_.lend(end_ - first_, [&](GrB_Matrix reached) {
      grb::check(GrB_mxv(product.get(), nullptr, nullptr, weighing.get(), reached, scales.get(), nullptr));
    });
    grb::check(GxB_Vector_unpack_Full(product.get(), amounts.untyped(), &amounts.bytes(), nullptr, nullptr));
  }

  const Strands& strands_;
  const Adjacency& graph_;
  std::span<const uint32_t> highest_;
  grb::BitRows rows_;
  std::vector<WordScale> scales_;

  // The block in hand, and the strands whose rows have been filled.
  std::span<const Node> block_;
  Node first_ = 0;
  Node end_ = 0;
  size_t next_bit_ = 0;
  size_t suspect_ = 0;
};

// A strand needs a bit only if it weighs something and another leads to it.
Nodes strands_to_count(const Strands& strands) {
  const LargeVector<uint32_t> ways_in = strands.successors.in_degrees();
  Nodes counted;
  for (Node strand = 0; strand < ways_in.size(); ++strand) {
    if (ways_in[strand] > 0 && strands.weights[strand] > 0) counted.push_back(strand);
  }
  return counted;
}

}  // namespace

LargeVector<int64_t> impact(const Adjacency& graph, std::span<const int64_t> weights, unsigned threads,
                            const ImpactSettings& settings) {
  Strands strands = find_strands(graph, weights);
  const size_t count = strands.weights.size();
  const Nodes counted = strands_to_count(strands);
  const LargeVector<uint32_t> highest = highest_levels(strands);

  // Each thread has a row for every strand. It should also get several blocks, since they differ in cost.
  const size_t words_in_all = std::max<size_t>(settings.memory / sizeof(uint64_t) / std::max<size_t>(count, 1), 1);
  threads = std::min<size_t>(threads, words_in_all);
  const size_t words = std::min({words_in_all / threads, settings.most_words, counted.size() / 64 / (4 * threads) + 1});
  const size_t blocks = (counted.size() + 64 * words - 1) / (64 * words);

  grb::start(1);
  const Weighing weighing;
  Totals totals{.own = LargeVector<int64_t>(count, 0), .from_here_on = LargeVector<int64_t>(count + 1, 0)};
  std::atomic<size_t> next = 0;
  run_in_parallel(std::min<size_t>(threads, blocks), [&](unsigned thread) {
    BlockSweeper sweeper(strands, highest, words);
    for (size_t block = 0; (block = next++) < blocks;) {
      if (thread == 0) settings.on_progress(block, blocks);
      const std::span<const Node> rest = std::span(counted).subspan(block * 64 * words);
      sweeper.sweep(rest.first(std::min(rest.size(), 64 * words)), weighing, totals);
    }
  });

  std::partial_sum(totals.from_here_on.begin(), totals.from_here_on.end(), totals.from_here_on.begin());
  LargeVector<int64_t> amounts = std::move(strands.following_within);
  for (Node node = 0; node < amounts.size(); ++node)
    amounts[node] += totals.own[strands.strand_of[node]] + totals.from_here_on[strands.strand_of[node]];
  return amounts;
}

}  // namespace tu::tsort
