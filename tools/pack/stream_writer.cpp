#include "stream_writer.h"

#include <zstd.h>

#include "error/error.h"
#include "frame/kernel_copy.h"
#include "page_gift.h"
#include "sys/fd.h"
#include "text/text.h"

namespace tu::pack {
namespace {

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(ErrorKind::system, sformat("zstd: {}", ZSTD_getErrorName(result)));
  return result;
}

}  // namespace

StreamWriter::StreamWriter(int fd, const std::optional<Compression>& compression)
    : fd_(fd), compressor_(compression ? ZSTD_createCCtx() : nullptr, ZSTD_freeCCtx), block_(kBlock, '\0') {
  widen_pipe(fd);
  if (!compression) return;
  if (!compressor_) throw std::bad_alloc();
  compressed_.resize(kBlock);
  checked(ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression->level));
  checked(ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1));
  // With one worker or more the bytes are the same. A library built without threads refuses, and works alone.
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_nbWorkers, compression->threads);
}

void StreamWriter::pass_on(bool end_frame) {
  const size_t size = std::exchange(held_, 0);
  passed_ += size;
  if (!compressor_) return write_all(fd_, {block_.data(), size}, "stdout");
  ZSTD_inBuffer in{block_.data(), size, 0};
  for (bool more = true; more;) {
    ZSTD_outBuffer out{compressed_.data(), compressed_.size(), 0};
    const size_t pending =
        checked(ZSTD_compressStream2(compressor_.get(), &out, &in, end_frame ? ZSTD_e_end : ZSTD_e_continue));
    write_all(fd_, {compressed_.data(), out.pos}, "stdout");
    more = in.pos < in.size || (end_frame && pending > 0);
  }
}

char* StreamWriter::reserve(size_t size) {
  if (held_ + size > kBlock) pass_on(false);
  return block_.data() + held_;
}

void StreamWriter::put(std::string_view bytes) {
  if (!compressor_ && bytes.size() >= kBlock) {
    pass_on(false);
    passed_ += bytes.size();
    return write_all(fd_, bytes, "stdout");
  }
  while (!bytes.empty()) {
    char* room = reserve(1);
    const size_t taken = bytes.copy(room, kBlock - held_);
    commit(taken);
    bytes.remove_prefix(taken);
  }
}

uint64_t StreamWriter::copy_from(int fd, uint64_t size, std::string_view name) {
  uint64_t left = size;
  if (!compressor_ && size >= kBlock) {
    pass_on(false);
    while (left > 0) {
      size_t moved = copy_in_kernel(fd, fd_, left);
      if (moved == 0) moved = give_to_pipe(fd, fd_, left, name);
      if (moved == 0) break;
      passed_ += moved;
      left -= moved;
    }
  }
  while (left > 0) {
    char* room = reserve(1);
    const size_t got = read_some(fd, room, std::min<uint64_t>(left, kBlock - held_), name);
    if (got == 0) break;
    commit(got);
    left -= got;
  }
  return size - left;
}

// Ending a frame costs compression, so the waits must add up to something first. A producer that is never
// idle for long, yet slow, is caught by the sum.
void StreamWriter::flush_if_idle(int fd) {
  if (flushed_ == bytes_put()) return;
  const auto patience = std::chrono::milliseconds(compressor_ ? 50 : 0);
  const Clock::time_point start = Clock::now();
  const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(patience - waited_);
  const bool ready = readable(fd, static_cast<int>(std::max<int64_t>(left.count(), 0)));
  waited_ += Clock::now() - start;
  if (!ready) flush();
}

void StreamWriter::flush() {
  if (flushed_ == bytes_put()) return;
  pass_on(true);
  flushed_ = passed_;
  waited_ = {};
}

// zstd -d takes an empty file for a damaged one, so even no buffers get a frame.
void StreamWriter::finish() {
  if (bytes_put() == 0) pass_on(true);
  flush();
}

}  // namespace tu::pack
