// Records in the compact form that the views work on: a million take about 200 MB.
// Items are in order of start, whatever the order of the records.
#pragma once

#include <span>

#include "graph/adjacency.h"
#include "selection.h"

namespace tu::profile {

using Index = uint32_t;
constexpr Index kNone = UINT32_MAX;
constexpr int64_t kUnknown = -1;
inline std::optional<int64_t> if_known(int64_t value) {
  return value == kUnknown ? std::nullopt : std::optional(value);
}

// Part of one of History's pools.
struct Slice {
  uint32_t first = 0;
  uint32_t count = 0;
};

// Times are microseconds. Texts are numbers in History::texts, where 0 is the empty one.
struct Item {
  uint64_t id = 0;  // a hash
  uint64_t parent_id = 0;
  int64_t start = kUnknown;
  int64_t wall = kUnknown;
  int64_t wait = kUnknown;
  int64_t cpu = kUnknown;
  int64_t mem = kUnknown;
  int64_t requested_mem = kUnknown;
  int64_t requested_time = kUnknown;
  std::string_view command;
  Node name = 0;  // in History::names
  Node kind = 0;
  Node run = 0;
  Node host = 0;
  Node gpus = 0;  // joined by commas
  Node message = 0;
  Node group = 0;  // the value of the --by key
  Index parent = kNone;
  Slice deps;
  Slice samples;
  Slice events;
  int32_t cpus = 0;  // held; 0 if unbound
  int32_t gpu_count = 0;
  int32_t attempt = 1;
  int32_t rank = -1;
  Status status = Status::unknown;
  bool launched = true;  // false if it failed before its command began

  bool placed() const { return start != kUnknown && wall != kUnknown; }
  int64_t duration() const { return std::max<int64_t>(wall, 0); }
  int64_t end() const { return start + duration(); }
};

struct ItemEvent {
  Node name;
  int64_t start;
  int64_t wall;
};

class History {
 public:
  // `group_by` is kind, name, host, status or the name of a category.
  explicit History(std::string group_by = "kind");
  static History read(const Selection& selection, std::string group_by = "kind");

  void add(const Record& record);
  // Sorts, and links each item to its parent.
  void finish();

  Index size() const { return static_cast<Index>(items_.size()); }
  const Item& operator[](Index index) const { return items_[index]; }
  std::span<const Item> items() const { return items_; }

  std::string_view name(const Item& item) const { return names_[item.name]; }
  const Names& names() const { return names_; }
  std::string_view text(Node number) const { return texts_[number]; }
  std::span<const Node> deps(const Item& item) const {
    return std::span(deps_).subspan(item.deps.first, item.deps.count);
  }
  std::span<const ItemEvent> events(const Item& item) const {
    return std::span(events_).subspan(item.events.first, item.events.count);
  }
  // Empty for every item once the log holds more samples than are worth their memory.
  std::span<const Sample> samples(const Item& item) const {
    return too_many_samples_ ? std::span<const Sample>()
                             : std::span(samples_).subspan(item.samples.first, item.samples.count);
  }

 private:
  Node keep(std::string_view text, Node likely);
  std::string_view group_of(const Record& record) const;
  void sort();
  void link_parents();

  std::string group_by_;
  LargeVector<Item> items_;
  Names names_;
  Names texts_;
  Arena commands_;
  Nodes deps_;
  LargeVector<Sample> samples_;
  std::vector<ItemEvent> events_;
  bool too_many_samples_ = false;
};

}  // namespace tu::profile
