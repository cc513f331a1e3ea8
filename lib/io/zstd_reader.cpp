#include "io/zstd_reader.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "text/text.h"

namespace tu {

bool at_zstd_frame(BufferedSource& source) {
  if (source.starts_with(kZstdMagic)) return true;
  const std::string_view head = source.buffered();
  return !head.empty() && (head[0] & 0xF0) == 0x50 && source.starts_with(std::string(1, head[0]) + "\x2A\x4D\x18");
}

ZstdReader::ZstdReader(BufferedSource& source) : source_(source), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

size_t ZstdReader::read(char* into, size_t size) {
  for (;;) {
    if (!inside_frame_ && !at_zstd_frame(source_)) return 0;
    ZSTD_inBuffer in{source_.buffered().data(), source_.buffered().size(), 0};
    ZSTD_outBuffer out{into, size, 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    damaged_ = ZSTD_isError(result) != 0;
    if (damaged_) throw data_error(sformat("damaged zstd data: {}", ZSTD_getErrorName(result)));
    source_.consume(in.pos);
    inside_frame_ = result != 0;
    produced_ += out.pos;
    if (!inside_frame_) verified_ = produced_;
    if (out.pos > 0) return out.pos;
    if (inside_frame_ && source_.buffered().empty() && !source_.fill()) throw data_error("the zstd data is cut short");
  }
}

}  // namespace tu
