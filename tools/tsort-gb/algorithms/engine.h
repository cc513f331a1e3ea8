// Which steps of an algorithm GraphBLAS takes, and which a plain loop.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tu::tsort {

class Engine {
 public:
  enum class Choice { automatic, graphblas, queue };

  // The crossover of an algorithm in which the queue was quicker at every width measured (docs/benchmarks.md).
  static constexpr size_t kNever = SIZE_MAX;

  Engine(Choice choice, unsigned threads) : choice_(choice), threads_(threads) {}

  unsigned threads() const { return threads_; }

  // Whether a step over `width` nodes goes to GraphBLAS, for an algorithm in which that pays from `crossover` up.
  bool prefers_graphblas(size_t width, size_t crossover) const {
    return choice_ == Choice::graphblas || (choice_ == Choice::automatic && width >= crossover);
  }
  // The same, and counts the step.
  bool step_on_graphblas(size_t width, size_t crossover) {
    const bool chosen = prefers_graphblas(width, crossover);
    ++(chosen ? graphblas_steps_ : queue_steps_);
    return chosen;
  }

  size_t graphblas_steps() const { return graphblas_steps_; }
  size_t queue_steps() const { return queue_steps_; }

 private:
  Choice choice_;
  unsigned threads_;
  size_t graphblas_steps_ = 0;
  size_t queue_steps_ = 0;
};

}  // namespace tu::tsort
