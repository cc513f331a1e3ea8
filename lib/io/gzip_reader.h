// Decompresses the gzip members that come next in a source, and leaves whatever follows them unread.
#pragma once

#include <memory>

#include "io/source.h"

struct z_stream_s;

namespace tu {

constexpr std::string_view kGzipMagic = "\x1F\x8B\x08";

class GzipReader : public ByteSource {
 public:
  // `source` must outlive the reader. Errors are data errors with no location.
  explicit GzipReader(BufferedSource& source);
  ~GzipReader() override;
  size_t read(char* into, size_t size) override;

 private:
  BufferedSource& source_;
  std::unique_ptr<z_stream_s> stream_;
  bool inside_member_ = false;
};

}  // namespace tu
