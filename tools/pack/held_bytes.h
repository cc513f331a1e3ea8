// Bytes that wait until their buffer's size is known: in memory while they are few, and else in a temporary file.
#pragma once

#include <functional>

#include "sys/fd.h"

namespace tu::pack {

class HeldBytes {
 public:
  uint64_t size() const { return spooled_ + memory_.size(); }
  bool empty() const { return size() == 0; }

  void append(std::string_view bytes);
  // Hands all the bytes to `take`, a piece at a time, and keeps them.
  void read(const std::function<void(std::string_view)>& take) const;
  void clear();

 private:
  Fd spool_;
  uint64_t spooled_ = 0;
  std::string memory_;  // what follows the spooled bytes
};

}  // namespace tu::pack
