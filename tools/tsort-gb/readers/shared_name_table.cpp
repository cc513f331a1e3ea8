#include "readers/shared_name_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstring>

#include "error/error.h"
#include "graph/names.h"

namespace tu::tsort {
namespace {

size_t units_for(std::string_view name) { return 1 + (name.size() + 7) / 8; }

// Overlapping 16-byte loads are quicker than a call to memcmp.
bool same_name(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 16 || size > 48) return std::memcmp(a.data(), b.data(), size) == 0;
  const auto same_at = [&](size_t at) { return std::memcmp(a.data() + at, b.data() + at, 16) == 0; };
  return same_at(0) && same_at(size / 2 - 8) && same_at(size - 16);
}

}  // namespace

SharedNameTable::SharedNameTable() : slots_(size_t{1} << 10, 0), blocks_(size_t{1} << (32 - kUnitBits)) {}

void SharedNameTable::grow() {
  const std::unique_lock alone(resize_mutex_);
  if (has_room()) return;
  if (promised_ > kMostItems) throw data_error("more names than the limit of 2147483647");
  size_t size = slots_.size();
  unsigned shift = shift_;
  for (; 2 * promised_ > size; size *= 2) --shift;
  LargeVector<uint64_t> larger(size, 0);
  for (const uint64_t slot : slots_) {
    if (slot == 0) continue;
    size_t index = slot >> 32 >> shift;
    while (larger[index] != 0) index = (index + 1) & (size - 1);
    larger[index] = slot;
  }
  slots_ = std::move(larger);
  shift_ = shift;
}

// Writes an entry at the writer's cursor without claiming the space: another thread may win the slot.
uint32_t SharedNameTable::draft_entry(std::string_view name, Writer& writer) {
  if (units_for(name) > writer.free_units_) {
    writer.block_bytes_ = std::min(8 * writer.block_bytes_, kHugePage);
    LargeVector<char> block(std::max(writer.block_bytes_, units_for(name) * sizeof(Entry)));
    const std::lock_guard guard(block_mutex_);
    if (block_count_ == blocks_.size()) throw data_error("the names take more than the limit of 32 GiB");
    blocks_[block_count_] = reinterpret_cast<Entry*>(block.data());
    writer.next_reference_ = block_count_++ << kUnitBits;
    writer.free_units_ = block.size() / sizeof(Entry);
    storage_.adopt(std::move(block));
  }
  if (writer.next_id_ == writer.end_id_) {
    constexpr uint32_t kIdsAtOnce = 1024;
    writer.next_id_ = next_id_.fetch_add(kIdsAtOnce);
    writer.end_id_ = writer.next_id_ + kIdsAtOnce;
  }
  Entry* draft = entry(writer.next_reference_);
  *draft = {writer.next_id_, static_cast<uint32_t>(name.size())};
  std::memcpy(draft + 1, name.data(), name.size());
  return writer.next_reference_;
}

inline uint32_t SharedNameTable::find_or_add(std::string_view name, uint32_t hash, Writer& writer) {
  for (size_t index = hash >> shift_;; index = (index + 1) & (slots_.size() - 1)) {
    uint64_t slot = load_slot(index);
    if (slot == 0) {
      const uint32_t reference = draft_entry(name, writer);
      if (std::atomic_ref(slots_[index]).compare_exchange_strong(slot, uint64_t{hash} << 32 | reference)) {
        writer.references_.push_back(reference);
        writer.next_reference_ += static_cast<uint32_t>(units_for(name));
        writer.free_units_ -= units_for(name);
        return writer.next_id_++;
      }
    }
    if (slot >> 32 != hash) continue;
    const Entry* found = entry(static_cast<uint32_t>(slot));
    if (same_name(found->name(), name)) return found->id;
  }
}

void SharedNameTable::intern(std::span<const std::string_view> names, uint32_t* ids, Writer& writer) {
  std::shared_lock shared(resize_mutex_);
  promised_ += names.size();
  while (!has_room()) {
    shared.unlock();
    grow();
    shared.lock();
  }
  const size_t known = writer.references_.size();

  // Three stages, each kLag names behind the last: hash, fetch the entry, compare. `ids` holds the hashes meanwhile.
  constexpr size_t kLag = 24;
  const size_t mask = slots_.size() - 1;
  for (size_t i = 0; i < names.size() + 2 * kLag; ++i) {
    if (i < names.size()) {
      ids[i] = static_cast<uint32_t>(XXH3_64bits(names[i].data(), names[i].size()));
      __builtin_prefetch(&slots_[ids[i] >> shift_]);
      __builtin_prefetch(&slots_[((ids[i] >> shift_) + 2) & mask]);
    }
    if (const size_t at = i - kLag; at < names.size()) {
      size_t index = ids[at] >> shift_;
      uint64_t slot = load_slot(index);
      while (slot >> 32 != ids[at] && slot != 0) slot = load_slot(index = (index + 1) & mask);
      if (slot != 0) {
        const Entry* likely = entry(static_cast<uint32_t>(slot));
        __builtin_prefetch(likely);
        __builtin_prefetch(likely + units_for(names[at]) - 1);
      }
    }
    if (const size_t at = i - 2 * kLag; at < names.size()) ids[at] = find_or_add(names[at], ids[at], writer);
  }
  promised_ -= names.size() - (writer.references_.size() - known);
}

bool SharedNameTable::contains(std::string_view name) const {
  const auto hash = static_cast<uint32_t>(XXH3_64bits(name.data(), name.size()));
  for (size_t index = hash >> shift_; slots_[index] != 0; index = (index + 1) & (slots_.size() - 1)) {
    if (entry(static_cast<uint32_t>(slots_[index]))->name() == name) return true;
  }
  return false;
}

}  // namespace tu::tsort
