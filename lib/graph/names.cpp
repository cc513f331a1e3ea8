#include "graph/names.h"

#include <bit>

#include "error/error.h"
#include "sys/ids.h"

namespace tu {

static uint32_t hash_of(std::string_view name) { return static_cast<uint32_t>(hash_bytes(name)); }

void Names::enlarge_index() const {
  LargeVector<Slot> larger(std::bit_ceil(2 * names_.size() + 16), Slot{0, kNoNode});
  const auto place = [&larger](Slot slot) {
    size_t at = slot.hash;
    while (larger[at &= larger.size() - 1].node != kNoNode) ++at;
    larger[at] = slot;
  };
  for (const Slot slot : index_) {
    if (slot.node != kNoNode) place(slot);
  }
  for (Node node = 0; index_.empty() && node < size(); ++node) place({hash_of(names_[node]), node});
  index_ = std::move(larger);
}

// The slot that holds `name`, or the free one where it belongs.
Names::Slot& Names::slot_for(std::string_view name, uint32_t hash) const {
  for (size_t at = hash;; ++at) {
    Slot& slot = index_[at & (index_.size() - 1)];
    if (slot.node == kNoNode || (slot.hash == hash && names_[slot.node] == name)) return slot;
  }
}

Node Names::intern(std::string_view name) {
  if (2 * names_.size() >= index_.size()) enlarge_index();
  const uint32_t hash = hash_of(name);
  Slot& slot = slot_for(name, hash);
  if (slot.node == kNoNode) {
    if (names_.size() == kMostItems) throw data_error("more names than the limit of 2147483647");
    names_.push_back(storage_.keep(name));
    slot = {hash, size() - 1};
  }
  return slot.node;
}

void Names::prefetch_slot(std::string_view name) const {
  if (!index_.empty()) prefetch(&index_[hash_of(name) & (index_.size() - 1)]);
}

std::optional<Node> Names::find(std::string_view name) const {
  if (names_.empty()) return std::nullopt;
  if (index_.empty()) enlarge_index();
  const Node node = slot_for(name, hash_of(name)).node;
  if (node == kNoNode) return std::nullopt;
  return node;
}

}  // namespace tu
