// A vector for arrays of many megabytes that are read at random: huge pages spare most of the page faults
// and TLB misses, and resize() leaves new elements uninitialised.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace tu {

constexpr size_t kHugePage = size_t{2} << 20;

void* allocate_large(size_t bytes);
void free_large(void* memory, size_t bytes);
// Asks for huge pages under memory that came from elsewhere.
void advise_huge_pages(void* memory, size_t bytes);

template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class U>
  explicit LargeAllocator(const LargeAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_large(sizeof(T[1]) * count)); }
  void deallocate(T* memory, size_t count) { free_large(memory, sizeof(T[1]) * count); }
  template <class U>
  void construct(U* place) {
    new (place) U;
  }
  bool operator==(const LargeAllocator&) const = default;
};

template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

}  // namespace tu
