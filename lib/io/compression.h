// The compressions that every reader of text takes.
#pragma once

#include "io/source.h"

namespace tu {

// A reader of the zstd or gzip data that starts here, or null if none does. `source` must outlive it.
std::unique_ptr<ByteSource> decompressor_at(BufferedSource& source);

// "a.csv.gz" is "a.csv".
inline std::string_view without_compression_suffix(std::string_view path) {
  return path.ends_with(".zst") || path.ends_with(".gz") ? path.substr(0, path.rfind('.')) : path;
}

}  // namespace tu
