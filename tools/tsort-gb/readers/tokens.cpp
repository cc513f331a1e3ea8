#include "readers/tokens.h"

#include <bit>

#include "text/byte_scan.h"

namespace tu::tsort {

void find_tokens(std::string_view text, std::vector<std::string_view>& tokens) {
  tokens.clear();
  const char* start = text.data();  // just past the last separator
  for (size_t at = 0; at <= text.size(); at += 64) {
    const char* block = text.data() + at;
    for (uint64_t bits = matching_bits(block, ' ', '\n', '\t'); bits != 0; bits &= bits - 1) {
      const char* separator = block + std::countr_zero(bits);
      if (separator != start) tokens.emplace_back(start, static_cast<size_t>(separator - start));
      start = separator + 1;
    }
  }
}

}  // namespace tu::tsort
