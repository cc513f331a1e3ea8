// Buffered output. What is not flushed is dropped, so a failed write is always an error that someone sees.
#pragma once

#include <unistd.h>

#include "sys/fd.h"

namespace tu {

class Output {
 public:
  explicit Output(int fd = STDOUT_FILENO, std::string name = "stdout") : fd_(fd), name_(std::move(name)) {}

  Output& operator<<(std::string_view bytes) {
    buffer_.append(bytes);
    return spill();
  }
  Output& operator<<(char byte) {
    buffer_.push_back(byte);
    return spill();
  }

  // For writers that append to a string; they call spill() between items.
  std::string& buffer() { return buffer_; }
  Output& spill() {
    if (buffer_.size() >= kBlock) flush();
    return *this;
  }
  void flush() {
    write_all(fd_, buffer_, name_);
    buffer_.clear();
  }

  // For a large piece, which is not worth copying.
  void put_directly(std::string_view bytes) {
    flush();
    write_all(fd_, bytes, name_);
  }

 private:
  static constexpr size_t kBlock = size_t{128} << 10;
  int fd_;
  std::string name_;
  std::string buffer_;
};

}  // namespace tu
