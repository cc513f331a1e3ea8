// Keeps copies of many small strings at stable addresses, and frees them all at once.
#pragma once

#include <algorithm>
#include <string_view>

#include "memory/large_vector.h"

namespace tu {

class Arena {
 public:
  std::string_view keep(std::string_view bytes) {
    if (bytes.size() > free_) {
      next_block_ = std::min(4 * next_block_, kHugePage);
      free_ = std::max(bytes.size(), next_block_);
      cursor_ = blocks_.emplace_back(free_).data();
    }
    const std::string_view kept(cursor_, bytes.copy(cursor_, bytes.size()));
    cursor_ += bytes.size();
    free_ -= bytes.size();
    return kept;
  }

  // Takes over a block that others' views point into.
  void adopt(LargeVector<char> block) { blocks_.push_back(std::move(block)); }

 private:
  std::vector<LargeVector<char>> blocks_;
  char* cursor_ = nullptr;
  size_t free_ = 0;
  size_t next_block_ = 2048;
};

}  // namespace tu
