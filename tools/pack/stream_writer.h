// pack's output: buffered, perhaps compressed, and flushed whenever the input makes it wait.
#pragma once

#include <memory>
#include <string_view>

#include "text/units.h"

struct ZSTD_CCtx_s;

namespace tu::pack {

struct Compression {
  int level = 3;
  int threads = 1;
};

class StreamWriter {
 public:
  StreamWriter(int fd, const std::optional<Compression>& compression);

  void put(std::string_view bytes);
  // Room for `size` bytes, at most kBlock. commit() says how many were written there.
  char* reserve(size_t size);
  void commit(size_t size) { held_ += size; }
  // Copies from `fd` until `size` bytes have gone or it ends, and returns how many went.
  uint64_t copy_from(int fd, uint64_t size, std::string_view name);

  // Call before reading `fd`, between buffers: if the read would keep finished buffers waiting, they go first.
  void flush_if_idle(int fd);
  // Ends the zstd frame, so that all so far can be read and checked.
  void flush();
  void finish();

  uint64_t bytes_put() const { return passed_ + held_; }

  static constexpr size_t kBlock = size_t{256} << 10;

 private:
  void pass_on(bool end_frame);

  int fd_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::string block_;
  std::string compressed_;
  size_t held_ = 0;
  uint64_t passed_ = 0;
  uint64_t flushed_ = 0;
  Clock::duration waited_{};  // for input, since the last flush
};

}  // namespace tu::pack
