// Decompresses the zstd frames that come next in a source, and leaves whatever follows them unread.
#pragma once

#include <memory>

#include "io/source.h"

struct ZSTD_DCtx_s;

namespace tu {

constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

// Whether a zstd frame, or a skippable frame, starts here.
bool at_zstd_frame(BufferedSource& source);

class ZstdReader : public ByteSource {
 public:
  // `source` must outlive the reader. Errors are data errors with no location.
  explicit ZstdReader(BufferedSource& source);
  size_t read(char* into, size_t size) override;
  // How much of the output belongs to frames that have ended, and so passed their checksums.
  uint64_t verified_bytes() const { return verified_; }
  // Whether it failed on wrong data, as opposed to missing data.
  bool damaged() const { return damaged_; }

 private:
  BufferedSource& source_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  bool inside_frame_ = false;
  bool damaged_ = false;
  uint64_t produced_ = 0;
  uint64_t verified_ = 0;
};

}  // namespace tu
