// Follows a graph as it runs, and says which tasks have become ready. Pure logic.
#pragma once

#include <utility>

#include "graph/adjacency.h"
#include "schedule/ready_queue.h"

namespace tu {

struct Estimate {
  Amounts needs;
  Micros time{-1};    // negative if unknown
  bool done = false;  // by an earlier run
};

class Dependencies {
 public:
  // `successors` must be acyclic. A task with no time is taken to be an average one.
  Dependencies(const Adjacency& successors, std::vector<Estimate> estimates);

  std::vector<ReadyTask> take_ready() { return std::exchange(ready_, {}); }
  void start(Node task) { states_[task] = State::started; }
  // The task no longer holds back its dependants. A second call does nothing.
  void release(Node task);
  // Each returns the tasks that now will never start.
  Nodes give_up_dependants(Node failed);
  Nodes give_up_unstarted();

  const std::vector<Estimate>& estimates() const { return estimates_; }
  bool times_are_stated() const { return times_are_stated_; }
  Micros path_from(Node task) const { return paths_[task]; }

 private:
  enum class State : uint8_t { waiting, ready, started, over };
  void make_ready(Node task);

  const Adjacency& successors_;
  std::vector<Estimate> estimates_;
  bool times_are_stated_;
  std::vector<Micros> paths_;
  std::vector<State> states_;
  LargeVector<uint32_t> prerequisites_left_;
  std::vector<ReadyTask> ready_;
};

}  // namespace tu
