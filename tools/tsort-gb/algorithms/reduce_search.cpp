// A longer path from tail to head must cross any middle between their numbers. So one search goes forward from the
// tail as far as the middle, and one edge beyond; another goes back from the head to the middle; and the path exists if
// they meet. Where reach grows exponentially with distance, each sees the square root of what one would. All the edges
// of a tail share its forward search.
#include <atomic>

#include "algorithms/doubts.h"
#include "memory/prefetch.h"
#include "sys/parallel.h"

namespace tu::tsort {
namespace {

// Expanding a node costs about this many steps, beside one for each edge.
constexpr size_t kStepsForANode = 4;

class NodeList {
 public:
  explicit NodeList(Node most) : nodes_(most + 1) {}

  std::span<const Node> nodes() const { return {nodes_.data(), size_}; }
  void clear() { size_ = 0; }
  // The condition is as good as random, so it is not branched on.
  void add_if(bool condition, Node node) {
    nodes_[size_] = node;
    size_ += condition ? 1 : 0;
  }

 private:
  Nodes nodes_;
  size_t size_ = 0;
};

// A breadth-first search's nodes. Their rows lie anywhere in memory, so each is fetched as soon as it is found.
class Queue : public NodeList {
 public:
  explicit Queue(const Adjacency& graph) : NodeList(graph.size()), graph_(graph) {}

  bool is_done() const { return taken_ == nodes().size(); }
  void clear() {
    NodeList::clear();
    taken_ = fetched_ = 0;
  }
  void fetch_ahead() {
    constexpr size_t kAhead = 16;
    const size_t end = std::min(nodes().size(), taken_ + kAhead);
    for (; fetched_ < end; ++fetched_) {
      const std::span<const Node> row = graph_[nodes()[fetched_]];
      prefetch(row.data());
      prefetch(row.data() + row.size());
    }
  }
  std::span<const Node> take_row() { return graph_[nodes()[taken_++]]; }

 private:
  const Adjacency& graph_;
  size_t taken_ = 0;
  size_t fetched_ = 0;
};

class Search {
 public:
  explicit Search(Doubts& doubts)
      : doubts_(doubts),
        marks_(doubts.successors.size(), Marks()),
        forward_(doubts.successors),
        beyond_(doubts.successors.size()),
        backward_(doubts.predecessors) {}

  size_t steps() const { return steps_; }

  // False if the steps reached `most_steps` first.
  bool settle_edges_of(Node tail, double most_steps) {
    const std::span<const Node> heads = doubts_.successors[tail];
    const std::span<Verdict> verdicts(doubts_.verdicts.data() + doubts_.successors.offsets()[tail], heads.size());
    size_t count = heads.size();
    while (count > 0 && verdicts[count - 1] != Verdict::in_doubt) --count;
    if (count == 0) return true;

    last_head_ = heads[count - 1];
    for (const Node head : heads.first(count)) {
      marks_[head] = kChild;
      beyond_.add_if(true, head);
    }
    size_t edge = 0;
    for (; edge < count && static_cast<double>(steps_) < most_steps; ++edge) {
      if (verdicts[edge] != Verdict::in_doubt) continue;
      verdicts[edge] = has_longer_path(tail, heads[edge]) ? Verdict::redundant : Verdict::needed;
    }
    for (const Node node : forward_.nodes()) marks_[node] = {};
    for (const Node node : beyond_.nodes()) marks_[node] = {};
    forward_.clear();
    beyond_.clear();
    return edge == count;
  }

 private:
  // A byte a node, so that they stay in the cache. A char would be taken to alias everything else.
  enum Marks : uint8_t {
    kChild = 1,    // one edge from the tail
    kFurther = 2,  // two or more
    kFromTail = kChild | kFurther,
    kFromHead = 4
  };

  // The heads of one tail come in ascending order, so the middle only moves on.
  bool has_longer_path(Node tail, Node head) {
    if ((marks_[head] & kFurther) != 0) return true;
    move_middle_to(tail + (head - tail + 1) / 2);
    marks_[head] = Marks(marks_[head] | kFromHead);
    backward_.add_if(true, head);
    bool met = false;
    while (!met && !(forward_.is_done() && backward_.is_done())) {
      forward_.fetch_ahead();
      backward_.fetch_ahead();
      if (!forward_.is_done()) met = step_forward();
      if (!backward_.is_done()) met |= step_backward();
    }
    for (const Node node : backward_.nodes()) marks_[node] = Marks(marks_[node] & kFromTail);
    backward_.clear();
    return met;
  }

  void move_middle_to(Node middle) {
    middle_ = middle;
    const std::span<const Node> waiting = beyond_.nodes();
    beyond_.clear();
    for (const Node node : waiting) {  // those that stay are written behind those being read
      forward_.add_if(node < middle, node);
      beyond_.add_if(node >= middle, node);
    }
    steps_ += waiting.size() / 4;
  }

  bool step_forward() {
    const Node middle = middle_;
    const Node last_head = last_head_;
    unsigned seen = 0;
    for (const Node next : forward_.take_row()) {
      if (next > last_head) break;
      const Marks marks = marks_[next];
      marks_[next] = Marks(marks | kFurther);
      seen |= marks;
      const bool is_new = (marks & kFromTail) == 0;
      forward_.add_if(is_new & (next < middle), next);
      beyond_.add_if(is_new & (next >= middle), next);
      ++steps_;
    }
    steps_ += kStepsForANode;
    return (seen & kFromHead) != 0;
  }

  bool step_backward() {
    const Node middle = middle_;
    const std::span<const Node> row = backward_.take_row();
    unsigned seen = 0;
    for (auto before = row.rbegin(); before != row.rend() && *before >= middle; ++before) {
      const Marks marks = marks_[*before];
      marks_[*before] = Marks(marks | kFromHead);
      seen |= marks;
      backward_.add_if((marks & kFromHead) == 0, *before);
      ++steps_;
    }
    steps_ += kStepsForANode;
    return (seen & kFromTail) != 0;
  }

  Doubts& doubts_;
  LargeVector<Marks> marks_;
  Queue forward_;
  NodeList beyond_;  // found from the tail, at or past the middle
  Queue backward_;
  Node middle_ = 0;
  Node last_head_ = 0;
  size_t steps_ = 0;
};

}  // namespace

void settle_by_search(Doubts& doubts, double budget, unsigned threads) {
  // The tails are taken in stretches, and those in a scattered order, so that the first foretell the rest.
  constexpr size_t kStretches = 1024;
  constexpr size_t kStride = 633;
  const Adjacency& graph = doubts.successors;
  const auto first_of = [&graph](size_t stretch) { return static_cast<Node>(graph.size() * stretch / kStretches); };
  std::atomic<size_t> taken = 0;
  std::atomic<size_t> spent = 0;
  std::atomic<bool> given_up = false;
  run_in_parallel(graph.edge_count() < 10'000 ? 1 : threads, [&](unsigned /*thread*/) {
    Search search(doubts);
    for (size_t turn = taken++; turn < kStretches && !given_up; turn = taken++) {
      const size_t stretch = (turn + 1) * kStride % kStretches;
      const double allowed = budget * static_cast<double>(turn + 32) / kStretches - static_cast<double>(spent);
      const size_t before = search.steps();
      for (Node tail = first_of(stretch); tail < first_of(stretch + 1); ++tail) {
        if (search.settle_edges_of(tail, static_cast<double>(before) + allowed)) continue;
        given_up = true;
        return;
      }
      spent += search.steps() - before;
    }
  });
}

}  // namespace tu::tsort
