// Byte sources: a file, and the layers that undo compression and text encoding on top of it.
#pragma once

#include <functional>
#include <memory>

#include "sys/fd.h"

namespace tu {

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Returns what is at hand, up to `size` bytes, and 0 only at the end.
  virtual size_t read(char* into, size_t size) = 0;
};

// An operand: a path, or "-" for standard input. A directory is refused.
class FileSource : public ByteSource {
 public:
  explicit FileSource(const std::string& path);
  size_t read(char* into, size_t size) override;
  int fd() const { return fd_.get(); }
  const std::string& name() const { return name_; }
  // What is left of a regular file; nothing for a pipe or the like.
  std::optional<uint64_t> bytes_left() const;
  // Called before each read, so that a filter can flush its output before it would wait.
  void before_reading(std::function<void(int fd)> hook) { hook_ = std::move(hook); }

 private:
  std::string name_;
  Fd fd_;
  std::function<void(int)> hook_;
};

// Lets its reader look ahead and take bytes in place. Views last until the next call that reads.
class BufferedSource : public ByteSource {
 public:
  explicit BufferedSource(std::unique_ptr<ByteSource> inner) : inner_(std::move(inner)) {}
  size_t read(char* into, size_t size) override;

  std::string_view buffered() const { return {buffer_.get() + begin_, end_ - begin_}; }
  void consume(size_t size) { begin_ += size; }
  // Reads once, at most `most` bytes, onto the end of buffered(). False at the end of the input.
  bool fill(size_t most = kBlock);
  // At least `size` bytes, unless the input ends first.
  std::string_view peek(size_t size);
  // Reads no further than it must to answer, so that a live pipe is not waited on.
  bool starts_with(std::string_view prefix);

  static constexpr size_t kBlock = size_t{256} << 10;

 private:
  std::unique_ptr<ByteSource> inner_;
  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool ended_ = false;
};

class StringSource : public ByteSource {
 public:
  explicit StringSource(std::string bytes) : bytes_(std::move(bytes)) {}
  size_t read(char* into, size_t size) override;

 private:
  std::string bytes_;
  size_t at_ = 0;
};

}  // namespace tu
