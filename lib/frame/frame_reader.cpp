#include "frame/frame_reader.h"

#include <unistd.h>

#include "frame/frame.h"
#include "frame/kernel_copy.h"
#include "text/text.h"
#include "text/units.h"

namespace tu {
namespace {

constexpr size_t kLongestHeader = 32;
constexpr size_t kHeldBack = size_t{256} << 10;

}  // namespace

FrameReader::FrameReader(std::unique_ptr<FileSource> file, uint64_t first_index)
    : file_(file.get()), name_(file->name()), raw_(std::move(file)), next_index_(first_index) {}

FrameReader::FrameReader(std::unique_ptr<ByteSource> source, std::string name)
    : name_(std::move(name)), raw_(std::move(source)) {}

Error FrameReader::error(const std::string& problem) const {
  return data_error({name_}, sformat("buffer {} at offset {}: {}", index(), start_, problem));
}

Error FrameReader::cut(uint64_t available) const {
  return error(sformat("cut short after {} of its {} bytes", size_ - left_ + available, size_));
}

std::string_view FrameReader::peek_source(size_t size) {
  try {
    return current().peek(size);
  } catch (const Error& failure) {
    throw failure.kind() == ErrorKind::data ? error(failure.what()) : failure;
  }
}

void FrameReader::consume(size_t size) {
  current().consume(size);
  position_ += size;
}

// Compressed and plain parts may alternate between buffers.
bool FrameReader::find_header() {
  for (;;) {
    if (!peek_source(1).empty() && (inflated_ || !at_zstd_frame(raw_))) return true;
    if (inflated_) {
      inflated_.reset();
    } else if (raw_.buffered().empty()) {
      return false;
    } else {
      auto frames = std::make_unique<ZstdReader>(raw_);
      frames_ = frames.get();
      inflated_ = std::make_unique<BufferedSource>(std::move(frames));
      inflated_start_ = position_;
    }
  }
}

// Parsl takes whatever Python's int() does, so a sign, zeros and blanks may stand around the digits.
uint64_t FrameReader::read_header() {
  for (size_t end = 0;; ++end) {
    const std::string_view head = peek_source(end + 1);
    if (end == head.size()) throw error(sformat("cut short in its length, after {}", quote(head)));
    if (head.starts_with(kUnterminated)) throw error("cut short, because its writer failed");
    if (head[end] == '\n') {
      const auto size = to_integer(trim(head.substr(0, end)));
      if (!size || *size > kLargestAmount) throw error(sformat("{} is no length", quote(head.substr(0, end + 1))));
      consume(end + 1);
      return static_cast<uint64_t>(*size);
    }
    if (end == kLongestHeader || !(is_digit(head[end]) || is_blank(head[end]) || head[end] == '+')) {
      throw error(sformat("expected a length and a newline, found {}",
                          quote(head.substr(0, std::min(head.find('\n'), kLongestHeader + 8)))));
    }
  }
}

std::optional<uint64_t> FrameReader::next() {
  while (left_ > 0) {
    // next() has seen that a regular file holds all of it.
    if (file_ != nullptr && !inflated_ && raw_.buffered().empty() && file_->bytes_left() >= left_) {
      lseek(file_->fd(), static_cast<off_t>(left_), SEEK_CUR);
      position_ += std::exchange(left_, 0);
    }
    take();
  }
  ++next_index_;
  start_ = position_;
  if (!find_header()) {
    --next_index_;
    return std::nullopt;
  }
  left_ = size_ = read_header();
  peek(kHeldBack);
  if (const size_t held = buffered().size(); held < size_ && file_ != nullptr && !inflated_) {
    const auto in_file = file_->bytes_left();
    if (in_file && held + *in_file < size_) throw cut(held + *in_file);
  }
  return size_;
}

std::string_view FrameReader::peek(size_t size) {
  size = std::min<uint64_t>(size, left_);
  const std::string_view bytes = peek_source(size);
  if (bytes.size() < size) throw cut(bytes.size());
  return bytes.substr(0, size);
}

std::string_view FrameReader::take(uint64_t most) {
  peek(1);
  const std::string_view piece = buffered().substr(0, std::min(left_, most));
  consume(piece.size());
  left_ -= piece.size();
  return piece;
}

size_t FrameReader::take_into(int fd) {
  if (file_ == nullptr || inflated_ || !raw_.buffered().empty() || left_ == 0) return 0;
  const size_t moved = copy_in_kernel(file_->fd(), fd, left_);
  position_ += moved;
  left_ -= moved;
  return moved;
}

void FrameReader::took_whole_buffers(size_t bytes, uint64_t count) {
  consume(bytes);
  next_index_ += count;
}

// Damage may show as a wrong length before the checksum is reached, so this reads on to it.
std::optional<uint64_t> FrameReader::damaged_from() {
  if (!inflated_) return std::nullopt;
  try {
    while (!frames_->damaged() && inflated_start_ + frames_->verified_bytes() < position_ && inflated_->fill())
      inflated_->consume(buffered().size());
  } catch (const Error&) {
    if (!frames_->damaged()) return std::nullopt;
  }
  return frames_->damaged() ? std::optional(inflated_start_ + frames_->verified_bytes()) : std::nullopt;
}

}  // namespace tu
