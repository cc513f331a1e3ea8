// Maps 64-bit hashes to 32-bit numbers in one flat array, which stays small for tens of millions of keys.
#pragma once

#include <bit>
#include <cstdint>

#include "memory/large_vector.h"
#include "memory/prefetch.h"

namespace tu::profile {

class IdTable {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t find(uint64_t key) const { return slots_[place_of(key)].value; }
  void prefetch_slot(uint64_t key) const { prefetch(&slots_[home_of(key)]); }

  // Returns the key's value, after setting it to `value` if the key is new.
  uint32_t emplace(uint64_t key, uint32_t value) {
    if (4 * size_ >= 3 * slots_.size()) reserve(2 * size_);
    Slot& slot = slots_[place_of(key)];
    if (slot.value == kAbsent) {
      slot = {static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32), value};
      ++size_;
    }
    return slot.value;
  }

  void reserve(size_t count) {
    LargeVector<Slot> old(std::bit_ceil(count + count / 3 + 16), Slot{0, 0, kAbsent});
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.value != kAbsent) slots_[place_of(slot.key())] = slot;
    }
  }

  size_t size() const { return size_; }

 private:
  struct Slot {
    uint32_t low;
    uint32_t high;
    uint32_t value;
    uint64_t key() const { return uint64_t{high} << 32 | low; }
  };

  size_t home_of(uint64_t key) const { return key * 0x9E3779B97F4A7C15 >> (std::countl_zero(slots_.size()) + 1); }

  size_t place_of(uint64_t key) const {
    size_t at = home_of(key);
    while (slots_[at].value != kAbsent && slots_[at].key() != key) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  LargeVector<Slot> slots_ = LargeVector<Slot>(16, Slot{0, 0, kAbsent});
  size_t size_ = 0;
};

}  // namespace tu::profile
