#include "workers/frames.h"

#include <array>

namespace tu::run {

constexpr char kOpener = '\x1E';
constexpr char kEscape = '\x1B';
constexpr char kFlip = 0x40;
// This byte stands for eight NULs, because the numbers in a structure have many.
constexpr char kZeros = '\x1C';
constexpr std::string_view kEightNuls{"\0\0\0\0\0\0\0\0", 8};

void append_frame_bytes(std::string& out, FrameType type, std::string_view body) {
  out += kOpener;
  out += static_cast<char>(type);
  for (size_t i = 0; i < body.size(); ++i) {
    const char c = body[i];
    if (c == '\0' && body.substr(i).starts_with(kEightNuls)) {
      out += kZeros;
      i += kEightNuls.size() - 1;
    } else if (c == '\0' || c == '\n' || c == kOpener || c == kEscape || c == kZeros) {
      out += kEscape;
      out += static_cast<char>(c ^ kFlip);
    } else {
      out += c;
    }
  }
  out += '\n';
}

bool FrameBuffer::read_from(int fd) {
  bytes_.erase(0, std::exchange(taken_, 0));
  std::array<char, 65536> block;
  const ssize_t got = read(fd, block.data(), block.size());
  if (got > 0) bytes_.append(block.data(), static_cast<size_t>(got));
  return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

std::optional<Frame> FrameBuffer::next() {
  for (size_t end = 0; (end = bytes_.find('\n', taken_)) != std::string::npos;) {
    const std::string_view line = std::string_view(bytes_).substr(taken_, end - taken_);
    taken_ = end + 1;
    const size_t opener = line.find(kOpener);
    if (opener == std::string_view::npos || opener + 1 == line.size()) continue;
    Frame frame{static_cast<FrameType>(line[opener + 1])};
    for (size_t i = opener + 2; i < line.size(); ++i) {
      if (line[i] == kZeros) {
        frame.body += kEightNuls;
      } else {
        frame.body += line[i] == kEscape && i + 1 < line.size() ? static_cast<char>(line[++i] ^ kFlip) : line[i];
      }
    }
    return frame;
  }
  return std::nullopt;
}

}  // namespace tu::run
