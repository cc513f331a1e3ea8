// Numbers distinct names from 0, in the order in which they first appear.
#pragma once

#include <cstdint>
#include <optional>

#include "memory/arena.h"
#include "memory/large_vector.h"
#include "memory/prefetch.h"

namespace tu {

using Node = uint32_t;
constexpr Node kNoNode = UINT32_MAX;
// The limit on nodes, and on edges.
constexpr size_t kMostItems = INT32_MAX;

class Names {
 public:
  Names() = default;
  // From names already known to be distinct, which point into `storage`.
  Names(LargeVector<std::string_view> distinct, Arena storage)
      : names_(std::move(distinct)), storage_(std::move(storage)) {}

  Node intern(std::string_view name);
  // Several threads may call this at once, unless it is the first look-up among names that came ready-made.
  std::optional<Node> find(std::string_view name) const;
  // Call this some steps before intern() or find(), so that the name's slot is in the cache by then.
  void prefetch_slot(std::string_view name) const;

  std::string_view operator[](Node node) const { return names_[node]; }
  Node size() const { return static_cast<Node>(names_.size()); }
  // For loops that visit names at random: first the view, and some steps later its bytes.
  void prefetch_view(Node node) const { prefetch(&names_[node]); }
  void prefetch_bytes(Node node) const { prefetch(names_[node].data()); }

 private:
  struct Slot {
    uint32_t hash;
    Node node;
  };
  void enlarge_index() const;
  Slot& slot_for(std::string_view name, uint32_t hash) const;

  LargeVector<std::string_view> names_;
  Arena storage_;
  mutable LargeVector<Slot> index_;  // built at the first look-up: sorting a graph never needs it
};

}  // namespace tu
