#include "analysis/lanes.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "text/text.h"

namespace tu::profile {
namespace {

constexpr std::string_view kNoHost = "unknown host";
constexpr std::string_view kNoStart = "no start time";

class LayoutBuilder {
 public:
  explicit LayoutBuilder(const History& history) : history_(history) { layout_.boxes.assign(history.size(), Box()); }

  Layout arrange() && {
    find_hosts();
    Edges nesting;
    int64_t unplaced_end = 0;
    for (Index index = 0; index < history_.size(); ++index) {
      const Item& item = history_[index];
      if (item.wall == kUnknown) continue;
      Box& box = layout_.boxes[index];
      box.start = item.has_times() ? item.start - layout_.origin : unplaced_end;
      box.end = capped_sum(box.start, std::max<int64_t>(item.wall, 1));
      if (!item.has_times()) unplaced_end = box.end;
      layout_.end = std::max(layout_.end, box.end);
      if (lies_in_parent(item)) {
        nesting.push_back({item.parent, index});
      } else {
        const uint32_t host = host_of(item);
        box.lane = lane_for(host, pools_[host].take(box.start, box.end) + 1, 0);
      }
    }
    place_nested(Adjacency(nesting.empty() ? 0 : history_.size(), nesting));
    return std::move(layout_);
  }

 private:
  std::string_view host_name(const Item& item) const {
    return !item.has_times() ? kNoStart : item.host == 0 ? kNoHost : history_.text(item.host);
  }
  uint32_t host_of(const Item& item) const { return host_numbers_.at(item.has_times() ? item.host : kNone); }

  void find_hosts() {
    std::map<std::string_view, std::vector<Node>> keys_by_name;
    int64_t origin = INT64_MAX;
    for (const Item& item : history_.items()) {
      if (item.has_times()) origin = std::min(origin, item.start - std::clamp<int64_t>(item.wait, 0, item.start));
      const Node key = item.has_times() ? item.host : kNone;
      if (item.wall != kUnknown && host_numbers_.emplace(key, 0).second) keys_by_name[host_name(item)].push_back(key);
    }
    layout_.origin = origin == INT64_MAX ? 0 : origin;
    for (const auto& [name, keys] : keys_by_name) {
      for (const Node key : keys) host_numbers_[key] = static_cast<uint32_t>(layout_.hosts.size());
      layout_.hosts.emplace_back(name);
    }
    pools_.resize(layout_.hosts.size());
  }

  // A child and its parent were timed by different clocks, so a little overhang is trimmed. A child that outlived its
  // parent gets a lane of its own.
  bool lies_in_parent(const Item& item) const {
    if (item.parent == kNone) return false;
    const Item& parent = history_[item.parent];
    constexpr int64_t kSlack = 1000;
    return item.has_times() && parent.has_times() && item.host == parent.host && item.start >= parent.start - kSlack &&
           item.end() <= parent.end() + kSlack;
  }

  uint32_t lane_for(uint32_t host, uint32_t number, uint32_t branch) {
    const auto [entry, is_new] =
        lane_numbers_.try_emplace({host, number, branch}, static_cast<uint32_t>(layout_.lanes.size()));
    if (is_new) layout_.lanes.push_back({host, number, branch});
    return entry->second;
  }

  struct Pending {
    int64_t start;
    int64_t end;
    size_t sequence;
    Index item;
    Index event;  // into layout_.events, or kNone for the item itself
    Index parent;
    bool operator<(const Pending& other) const {
      return std::tie(other.start, end, other.sequence) < std::tie(start, other.end, sequence);
    }
  };

  void queue_contents(Index index, const Adjacency& children) {
    const Box& outer = layout_.boxes[index];
    const auto queue = [&](int64_t start, int64_t end, Index item, Index event) {
      const int64_t last = std::max(outer.start + 2, outer.end - 1);
      start = std::clamp(start, outer.start + 1, last - 1);
      pending_.push({start, std::clamp(end, start + 1, last), sequence_++, item, event, index});
    };
    for (const Index child : children.size() > 0 ? children[index] : std::span<const Node>()) {
      queue(layout_.boxes[child].start, layout_.boxes[child].end, child, kNone);
    }
    for (const ItemEvent& event :
         history_[index].has_times() ? history_.events(history_[index]) : std::span<const ItemEvent>()) {
      layout_.events.push_back({index, event.name, {}});
      queue(event.start - layout_.origin, event.start + event.wall - layout_.origin, index,
            static_cast<Index>(layout_.events.size() - 1));
    }
  }

  // Boxes are placed in order of start, so each lane needs only a stack of its open boxes.
  void place_nested(const Adjacency& children) {
    for (Index index = 0; index < history_.size(); ++index) {
      if (layout_.boxes[index].lane != kNone) queue_contents(index, children);
    }
    struct Open {
      int64_t end;
      Index owner;  // Only this item's children and events may go inside the box.
    };
    std::unordered_map<uint32_t, std::vector<Open>> stacks;
    std::map<std::pair<uint32_t, uint32_t>, LanePool> branches;
    while (!pending_.empty()) {
      const Pending next = pending_.top();
      pending_.pop();
      const Box& outer = layout_.boxes[next.parent];
      std::vector<Open>& stack = stacks[outer.lane];
      while (!stack.empty() && stack.back().end <= next.start) stack.pop_back();
      const bool fits = next.end < outer.end &&
                        (stack.empty() || (stack.back().owner == next.parent && next.end <= stack.back().end));
      uint32_t lane = outer.lane;
      if (!fits) {
        const Lane home = layout_.lanes[outer.lane];
        lane = lane_for(home.host, home.number, branches[{home.host, home.number}].take(next.start, next.end) + 1);
      }
      stacks[lane].push_back({next.end, next.item});
      (next.event == kNone ? layout_.boxes[next.item] : layout_.events[next.event].box) = {next.start, next.end, lane};
      if (next.event == kNone) queue_contents(next.item, children);
    }
  }

  const History& history_;
  Layout layout_;
  std::unordered_map<Node, uint32_t> host_numbers_;
  std::vector<LanePool> pools_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> lane_numbers_;
  std::priority_queue<Pending> pending_;
  size_t sequence_ = 0;
};

}  // namespace

std::string Layout::lane_name(uint32_t lane) const {
  return lanes[lane].branch == 0 ? sformat("lane {}", lanes[lane].number)
                                 : sformat("lane {}.{}", lanes[lane].number, lanes[lane].branch);
}

std::vector<uint32_t> Layout::lane_order() const {
  std::vector<uint32_t> order(lanes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [this](uint32_t lane) {
    return std::tuple(lanes[lane].host, lanes[lane].number, lanes[lane].branch);
  });
  return order;
}

Layout lay_out(const History& history) { return LayoutBuilder(history).arrange(); }

}  // namespace tu::profile
