// A hash table of names that many threads fill at once, without locks on the look-up path.
//
// A slot holds 32 bits of hash and a 32-bit reference to the entry. Look-ups go in batches, so that the two
// cache misses of each (slot, then entry) overlap with those of its neighbours. The ids depend on the
// threads' timing and may have gaps; the caller renumbers them.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string_view>

#include "memory/arena.h"

namespace tu::tsort {

class SharedNameTable {
 public:
  // One thread's private supply of ids and entry space.
  class Writer {
    friend class SharedNameTable;
    uint32_t next_id_ = 0;
    uint32_t end_id_ = 0;
    uint32_t next_reference_ = 0;
    size_t free_units_ = 0;
    size_t block_bytes_ = 16384;
    std::vector<uint32_t> references_;
  };

  SharedNameTable();

  // Sets ids[i] to the id of names[i].
  void intern(std::span<const std::string_view> names, uint32_t* ids, Writer& writer);

  // These are for after the threads have finished.
  uint32_t id_limit() const { return next_id_; }
  size_t size() const { return promised_; }
  bool contains(std::string_view name) const;
  template <class Visit>
  void each_name(const Writer& writer, const Visit& visit) const {
    for (const uint32_t reference : writer.references_) visit(entry(reference)->id, entry(reference)->name());
  }
  Arena take_storage() { return std::move(storage_); }

 private:
  struct Entry {
    uint32_t id;
    uint32_t size;
    std::string_view name() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };
  static constexpr unsigned kUnitBits = 18;  // a block is 2^18 units of sizeof(Entry)

  Entry* entry(uint32_t reference) const {
    return blocks_[reference >> kUnitBits] + (reference & ((1U << kUnitBits) - 1));
  }
  uint64_t load_slot(size_t index) { return std::atomic_ref(slots_[index]).load(std::memory_order_acquire); }
  bool has_room() const { return 4 * promised_ <= 3 * slots_.size(); }
  void grow();
  uint32_t find_or_add(std::string_view name, uint32_t hash, Writer& writer);
  uint32_t draft_entry(std::string_view name, Writer& writer);

  LargeVector<uint64_t> slots_;
  unsigned shift_ = 32 - 10;  // the top bits of a hash choose its slot
  std::vector<Entry*> blocks_;

  alignas(64) std::shared_mutex resize_mutex_;
  std::atomic<size_t> promised_ = 0;  // entries, plus names that may yet become entries
  std::atomic<uint32_t> next_id_ = 0;
  std::mutex block_mutex_;
  uint32_t block_count_ = 1;  // reference 0 marks a free slot
  Arena storage_;
};

}  // namespace tu::tsort
