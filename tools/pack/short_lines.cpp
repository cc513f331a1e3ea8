#include "short_lines.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "text/byte_scan.h"

namespace tu::pack {
namespace {

constexpr size_t kLimit = 100;

// The digits and the newline, and in the last byte how many those are.
constexpr auto kHeaders = [] {
  std::array<std::array<char, 4>, kLimit> headers{};
  for (size_t size = 0; size < kLimit; ++size) {
    const auto tens = static_cast<char>('0' + size / 10);
    const auto ones = static_cast<char>('0' + size % 10);
    headers[size] = size < 10 ? std::array<char, 4>{ones, '\n', 0, 2} : std::array<char, 4>{tens, ones, '\n', 3};
  }
  return headers;
}();

void copy_short(char* to, const char* from, size_t size) {
  std::memcpy(to, from, 32);
  if (size > 32) std::memcpy(to + 32, from + 32, 80);
}

}  // namespace

Converted pack_short_lines(std::string_view text, char terminator, char* out) {
  const char* line = text.data();
  char* to = out;
  uint64_t buffers = 0;
  const auto result = [&] {
    return Converted{static_cast<size_t>(line - text.data()), static_cast<size_t>(to - out), buffers};
  };
  for (size_t at = 0; at + 64 + kOverrun <= text.size(); at += 64) {
    const char* block = text.data() + at;
    if (block - line >= static_cast<ptrdiff_t>(kLimit)) break;
    for (uint64_t ends = matching_bits(block, terminator); ends != 0; ends &= ends - 1) {
      const char* end = block + std::countr_zero(ends);
      const auto size = static_cast<size_t>(end - line);
      if (size >= kLimit) return result();
      std::memcpy(to, kHeaders[size].data(), 4);
      to += kHeaders[size][3];
      copy_short(to, line, size);
      to += size;
      line = end + 1;
      ++buffers;
    }
  }
  return result();
}

Converted unpack_short_lines(std::string_view stream, char terminator, char* out) {
  if (stream.size() <= kOverrun) return {};
  const char* from = stream.data();
  const char* const stop = stream.data() + stream.size() - kOverrun;
  char* to = out;
  uint64_t buffers = 0;
  while (from < stop) {
    const size_t first = static_cast<uint8_t>(from[0] - '0');
    const size_t second = static_cast<uint8_t>(from[1] - '0');
    size_t size = first;
    size_t header = 2;
    if (from[1] != '\n') {
      if (second > 9 || from[2] != '\n') break;
      size = 10 * first + second;
      header = 3;
    }
    if (first > 9) break;
    copy_short(to, from + header, size);
    to[size] = terminator;
    to += size + 1;
    from += header + size;
    ++buffers;
  }
  // One count over the whole output is far quicker than a search in each payload.
  const auto written = static_cast<size_t>(to - out);
  if (count_byte({out, written}, terminator) == buffers)
    return {static_cast<size_t>(from - stream.data()), written, buffers};
  return {};
}

}  // namespace tu::pack
