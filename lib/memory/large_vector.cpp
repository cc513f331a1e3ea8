#include "memory/large_vector.h"

#include <sys/mman.h>

#include <cstdint>

namespace tu {
namespace {

size_t whole_pages(size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

size_t gap_to_boundary(const void* memory) { return -reinterpret_cast<uintptr_t>(memory) % kHugePage; }

}  // namespace

void* allocate_large(size_t bytes) {
  if (bytes < kHugePage) return operator new(bytes);
  const size_t size = whole_pages(bytes);
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t gap = gap_to_boundary(mapped);
  char* start = static_cast<char*>(mapped) + gap;
  if (gap > 0) munmap(mapped, gap);
  munmap(start + size, kHugePage - gap);
  madvise(start, size, MADV_HUGEPAGE);
  return start;
}

void free_large(void* memory, size_t bytes) {
  if (bytes < kHugePage) {
    operator delete(memory);
  } else {
    munmap(memory, whole_pages(bytes));
  }
}

void advise_huge_pages(void* memory, size_t bytes) {
  if (bytes < 2 * kHugePage) return;
  const size_t gap = gap_to_boundary(memory);
  madvise(static_cast<char*>(memory) + gap, (bytes - gap) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace tu
