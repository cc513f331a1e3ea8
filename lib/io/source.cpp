#include "io/source.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "error/error.h"

namespace tu {

FileSource::FileSource(const std::string& path)
    : name_(path == "-" ? "stdin" : path), fd_(path == "-" ? duplicate(STDIN_FILENO) : open_file(path, O_RDONLY)) {
  struct stat info {};
  if (fstat(fd(), &info) != 0) throw os_error(name_);
  if (S_ISDIR(info.st_mode)) throw data_error({name_}, "is a directory; name a file");
  if (S_ISFIFO(info.st_mode)) widen_pipe(fd());
}

size_t FileSource::read(char* into, size_t size) {
  if (hook_) hook_(fd());
  return read_some(fd(), into, size, name_);
}

std::optional<uint64_t> FileSource::bytes_left() const {
  struct stat info {};
  if (fstat(fd(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return std::max<off_t>(0, info.st_size - lseek(fd(), 0, SEEK_CUR));
}

size_t BufferedSource::read(char* into, size_t size) {
  if (begin_ == end_) {
    const size_t got = ended_ ? 0 : inner_->read(into, size);
    ended_ = got == 0;
    return got;
  }
  const size_t taken = buffered().copy(into, size);
  consume(taken);
  return taken;
}

bool BufferedSource::fill(size_t most) {
  if (ended_) return false;
  const size_t held = end_ - begin_;
  if (held + most > capacity_) {
    capacity_ = 2 * held + std::max(most, kBlock);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    buffered().copy(larger.get(), held);
    buffer_ = std::move(larger);
    begin_ = 0;
  } else if (held == 0 || end_ + most > capacity_) {
    std::memmove(buffer_.get(), buffer_.get() + begin_, held);
    begin_ = 0;
  }
  end_ = begin_ + held;
  const size_t got = inner_->read(buffer_.get() + end_, most);
  end_ += got;
  ended_ = got == 0;
  return !ended_;
}

std::string_view BufferedSource::peek(size_t size) {
  while (buffered().size() < size && fill()) {
  }
  return buffered();
}

bool BufferedSource::starts_with(std::string_view prefix) {
  while (buffered().size() < prefix.size() && prefix.starts_with(buffered()) && fill()) {
  }
  return buffered().starts_with(prefix);
}

size_t StringSource::read(char* into, size_t size) {
  const size_t taken = bytes_.copy(into, size, at_);
  at_ += taken;
  return taken;
}

}  // namespace tu
