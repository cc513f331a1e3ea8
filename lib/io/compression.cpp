#include "io/compression.h"

#include "io/gzip_reader.h"
#include "io/zstd_reader.h"

namespace tu {

std::unique_ptr<ByteSource> decompressor_at(BufferedSource& source) {
  if (at_zstd_frame(source)) return std::make_unique<ZstdReader>(source);
  if (source.starts_with(kGzipMagic)) return std::make_unique<GzipReader>(source);
  return nullptr;
}

}  // namespace tu
