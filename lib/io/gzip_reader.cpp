#include "io/gzip_reader.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <climits>

#include "text/text.h"

namespace tu {

GzipReader::GzipReader(BufferedSource& source) : source_(source), stream_(std::make_unique<z_stream>()) {
  constexpr int kGzipWrapper = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
}

GzipReader::~GzipReader() { inflateEnd(stream_.get()); }

size_t GzipReader::read(char* into, size_t size) {
  while (inside_member_ || source_.starts_with(kGzipMagic)) {
    const std::string_view packed = source_.buffered().substr(0, UINT_MAX);
    const auto room = static_cast<uInt>(std::min<size_t>(size, UINT_MAX));
    stream_->next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream_->avail_in = static_cast<uInt>(packed.size());
    stream_->next_out = reinterpret_cast<Bytef*>(into);
    stream_->avail_out = room;
    const int result = inflate(stream_.get(), Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
      throw data_error(sformat("damaged gzip data: {}", stream_->msg != nullptr ? stream_->msg : zError(result)));
    source_.consume(packed.size() - stream_->avail_in);
    const size_t produced = room - stream_->avail_out;
    inside_member_ = result != Z_STREAM_END;
    if (!inside_member_) inflateReset(stream_.get());
    if (produced > 0) return produced;
    if (inside_member_ && source_.buffered().empty() && !source_.fill()) throw data_error("the gzip data is cut short");
  }
  return 0;
}

}  // namespace tu
