#pragma once

#include <cstddef>

namespace tu {

// Starts to fetch what will soon be read. Without the empty statement, GCC takes a function that only prefetches to
// do nothing, and drops the calls to it.
inline void prefetch(const void* memory) {
  __builtin_prefetch(memory);
  asm volatile("");
}

inline void prefetch(const void* memory, size_t bytes) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < bytes; at += kCacheLine) prefetch(static_cast<const char*>(memory) + at);
}

}  // namespace tu
