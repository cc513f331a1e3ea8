// Lays intervals out in lanes, so that on each lane any two either nest or are disjoint.
#pragma once

#include <queue>
#include <vector>

#include "history/history.h"

namespace tu::profile {

// Gives each interval the lowest lane that is free. The intervals must come in order of start.
class LanePool {
 public:
  uint32_t take(int64_t start, int64_t end) {
    for (; !busy_.empty() && busy_.top().first <= start; busy_.pop()) free_.push(busy_.top().second);
    if (free_.empty()) free_.push(count_++);
    const uint32_t lane = free_.top();
    free_.pop();
    busy_.emplace(end, lane);
    return lane;
  }
  bool has_room(int64_t start, uint32_t most) const {
    return count_ < most || !free_.empty() || busy_.top().first <= start;
  }
  uint32_t count() const { return count_; }

 private:
  template <class T>
  using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;
  MinHeap<std::pair<int64_t, uint32_t>> busy_;
  MinHeap<uint32_t> free_;
  uint32_t count_ = 0;
};

struct Lane {
  uint32_t host;    // an index into Layout::hosts
  uint32_t number;  // from 1
  uint32_t branch;  // A branch above 0 holds nested boxes that had no room on the lane itself.
};

// Times count from Layout::origin. Every box is at least a microsecond long.
struct Box {
  int64_t start = 0;
  int64_t end = 0;
  uint32_t lane = kNone;  // kNone if the item is not drawn
};

struct EventBox {
  Index item;
  Node name;
  Box box;
};

struct Layout {
  int64_t origin = 0;
  int64_t end = 0;
  std::vector<std::string> hosts;  // sorted
  std::vector<Lane> lanes;
  LargeVector<Box> boxes;  // by item
  std::vector<EventBox> events;

  std::string lane_name(uint32_t lane) const;
  // Returns the lanes in the order in which they are shown.
  std::vector<uint32_t> lane_order() const;
};

// A nested box lies strictly inside its parent, so that the parent's first and last microseconds are free for the ends
// of arrows. Items with a duration but no start are laid end to end under a host of their own.
Layout lay_out(const History& history);

}  // namespace tu::profile
