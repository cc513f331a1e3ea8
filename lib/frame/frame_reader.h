// Reads a buffers stream, plain and compressed parts mixed, in bounded memory.
// Errors name the buffer's index and its offset in the plain stream.
#pragma once

#include "error/error.h"
#include "io/source.h"
#include "io/zstd_reader.h"

namespace tu {

class FrameReader {
 public:
  // Indexes count on from `first_index`, for a stream that continues another.
  explicit FrameReader(std::unique_ptr<FileSource> file, uint64_t first_index = 0);
  FrameReader(std::unique_ptr<ByteSource> source, std::string name);

  // Moves to the next buffer, past what is left of this one, and returns its size. A small buffer, or one in a
  // regular file, is known to be whole before this returns.
  std::optional<uint64_t> next();

  uint64_t index() const { return next_index_ - 1; }
  uint64_t offset() const { return start_; }
  uint64_t position() const { return position_; }
  uint64_t left() const { return left_; }

  // Up to `size` bytes of the payload, not taken. Views last until the next call.
  std::string_view peek(size_t size);
  // The next piece of the payload, of at most `most` bytes; empty at its end.
  std::string_view take(uint64_t most = UINT64_MAX);
  // Moves some of the payload straight to `fd`, if nothing is buffered and the kernel can. Returns how much.
  size_t take_into(int fd);

  // For a caller that parses whole buffers by itself, between buffers: what has been read, and how much it took.
  std::string_view buffered() { return current().buffered(); }
  void took_whole_buffers(size_t bytes, uint64_t count);

  // After an error: everything from this offset on came from a frame that proved damaged.
  std::optional<uint64_t> damaged_from();
  Error error(const std::string& problem) const;

 private:
  BufferedSource& current() { return inflated_ ? *inflated_ : raw_; }
  bool find_header();
  uint64_t read_header();
  std::string_view peek_source(size_t size);
  void consume(size_t size);
  Error cut(uint64_t available) const;

  FileSource* file_ = nullptr;
  std::string name_;
  BufferedSource raw_;
  std::unique_ptr<BufferedSource> inflated_;
  ZstdReader* frames_ = nullptr;  // inside `inflated_`
  uint64_t inflated_start_ = 0;
  uint64_t position_ = 0;
  uint64_t next_index_ = 0;
  uint64_t start_ = 0;
  uint64_t size_ = 0;
  uint64_t left_ = 0;
};

}  // namespace tu
