// Keeps records in the compact form that the views work on, in which a million take about 200 MB. An Item is one
// record, and the items are in order of start, whatever the order of the log.
#pragma once

#include <cmath>
#include <span>

#include "graph/adjacency.h"
#include "history/selection.h"

namespace tu::profile {

using Index = uint32_t;
constexpr Index kNone = UINT32_MAX;
constexpr int64_t kUnknown = -1;
inline std::optional<int64_t> if_known(int64_t value) {
  return value == kUnknown ? std::nullopt : std::optional(value);
}

// A slice is a range in one of History's shared arrays.
struct Slice {
  uint32_t first = 0;
  uint32_t count = 0;
};

// Times are in microseconds. A Node is a number to pass to History::text(), where 0 is the empty text.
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
  int64_t gpu_mem = kUnknown;
  int64_t gpu_time = kUnknown;  // the busy time of all its GPUs together
  int64_t requested_gpu_mem = kUnknown;
  std::string_view command;
  Node name = 0;  // This one Node indexes History::names() instead.
  Node kind = 0;
  Node run = 0;
  Node host = 0;
  Node gpus = 0;  // joined by commas
  Node message = 0;
  Node group = 0;  // the value of the --by key
  Index parent = kNone;
  Slice deps;
  Slice samples;
  Slice gpu_samples;
  Slice events;
  int32_t cpus = 0;  // the CPUs that the task held, or 0 if it was not bound to any
  int32_t gpu_count = 0;
  int32_t attempt = 1;
  int32_t rank = -1;
  int32_t cpus_allowed = 0;
  Index details = kNone;
  Status status = Status::unknown;
  uint8_t waited_for = 0;         // one of the kLacks bits, or 0
  bool is_from_run_task = false;  // run-task wrote the record, so its deps are complete.
  bool launched = true;           // This is false if the attempt failed before its command began.

  bool has_times() const { return start != kUnknown && wall != kUnknown; }
  int64_t duration() const { return std::max<int64_t>(wall, 0); }
  double gpu_time_held() const { return static_cast<double>(wall) * std::max(gpu_count, 1); }
  std::optional<double> gpu_busy() const {
    if (gpu_time == kUnknown) return std::nullopt;
    return std::round(1000 * static_cast<double>(gpu_time) / std::max(gpu_time_held(), 1.0)) / 1000;
  }
  int64_t end() const { return start + duration(); }
};

struct ItemEvent {
  Node name;
  int64_t start;
  int64_t wall;
};

// These fields are large, so they are kept only for the views that show them.
struct Details {
  std::string command;  // as it would be typed
  std::string slurm_id;
  std::string stdout_path;
  std::string stderr_path;
  StringMap parameters;
  StringMap results;
};
enum class KeepDetails { of_none, of_failures, of_all };

class History {
 public:
  // `group_by` is kind, name, host, status, or the key of a category, a numeric or a result.
  explicit History(std::string group_by = "kind", KeepDetails keep = KeepDetails::of_none);
  static History read(const Selection& selection, std::string group_by = "kind",
                      KeepDetails keep = KeepDetails::of_none);

  // Makes all records count as one run with pauses, for --latest.
  void join_runs() { joins_runs_ = true; }
  bool joins_runs() const { return joins_runs_; }

  void add(const Record& record);
  // Sorts the items and links each to its parent. Call it after the last add().
  void finish();

  Index size() const { return static_cast<Index>(items_.size()); }
  const Item& operator[](Index index) const { return items_[index]; }
  std::span<const Item> items() const { return items_; }

  // Visits the given items, prefetching them because they lie too far apart for the processor to predict.
  template <class Visit>
  void each_of(std::span<const Index> indices, const Visit& visit) const {
    constexpr size_t kAhead = 8;
    for (size_t i = 0; i < indices.size(); ++i) {
      if (i + kAhead < indices.size()) prefetch(&items_[indices[i + kAhead]], sizeof(Item));
      visit(items_[indices[i]]);
    }
  }

  std::string_view name(const Item& item) const { return names_[item.name]; }
  const Names& names() const { return names_; }
  std::string_view text(Node number) const { return texts_[number]; }
  Node text_count() const { return texts_.size(); }
  const Details& details(const Item& item) const { return details_.at(item.details); }
  std::span<const Node> deps(const Item& item) const {
    return std::span(deps_).subspan(item.deps.first, item.deps.count);
  }
  std::span<const ItemEvent> events(const Item& item) const {
    return std::span(events_).subspan(item.events.first, item.events.count);
  }
  std::span<const Sample> samples(Slice slice) const { return std::span(samples_).subspan(slice.first, slice.count); }

 private:
  Node intern_text(std::string_view text, Node likely);
  std::string_view group_of(const Record& record);
  std::string_view keep_command(const Strings& words);
  Slice keep_samples(const std::vector<Sample>& samples);
  void sort();
  void link_parents();

  std::string group_by_;
  std::string group_value_;
  std::string command_;
  KeepDetails keep_details_;
  bool joins_runs_ = false;
  std::vector<Details> details_;
  LargeVector<Item> items_;
  Names names_;
  Names texts_;
  Arena commands_;
  Nodes deps_;
  LargeVector<Sample> samples_;
  std::vector<ItemEvent> events_;
};

}  // namespace tu::profile
