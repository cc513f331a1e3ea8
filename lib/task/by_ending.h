// With a pattern for each sample, such as *_s7.fq, only the names that end as it does should have to be tried.
#pragma once

#include <algorithm>
#include <string_view>

namespace tu {

// An order in which the names that share an ending stand together, from the ending itself on.
struct ByEnding {
  // Sorting costs about as much as trying every name this many times.
  static constexpr size_t kCostInPasses = 10;

  bool operator()(std::string_view a, std::string_view b) const {
    return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
  }
};

}  // namespace tu
