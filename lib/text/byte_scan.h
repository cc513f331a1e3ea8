// Looks at many bytes at once.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace tu {

// Bit i says whether block[i], of 64, is one of `wanted`.
template <class... Bytes>
uint64_t matching_bits(const char* block, Bytes... wanted) {
  uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (unsigned at = 0; at < 64; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + at));
    bits |= static_cast<uint64_t>(_mm_movemask_epi8((_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...))) << at;
  }
#else
  for (unsigned at = 0; at < 64; ++at) bits |= static_cast<uint64_t>(((block[at] == wanted) || ...)) << at;
#endif
  return bits;
}

// In pieces small enough for byte-wide sums, which the compiler turns into vector code.
inline size_t count_byte(std::string_view text, char wanted) {
  size_t total = 0;
  for (; text.size() >= 240; text.remove_prefix(240)) {
    uint8_t sum = 0;
    for (size_t i = 0; i < 240; ++i) sum = static_cast<uint8_t>(sum + (text[i] == wanted ? 1 : 0));
    total += sum;
  }
  return total + static_cast<size_t>(std::count(text.begin(), text.end(), wanted));
}

}  // namespace tu
