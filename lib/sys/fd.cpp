#include "sys/fd.h"

#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "sys/environment.h"
#include "sys/heartbeat.h"
#include "sys/shared_files.h"
#include "text/text.h"

namespace tu {
namespace {

// After a failed read or write: whether to try it again.
bool ready_again(int fd, short event) {
  if (errno != EAGAIN) return was_interrupted();
  pollfd watched{fd, event, 0};
  return poll(&watched, 1, -1) >= 0 || was_interrupted();
}

struct flock first_byte(short type) {
  struct flock range {};
  range.l_type = type;
  range.l_len = 1;
  return range;
}

}  // namespace

void Fd::reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

Fd try_open(const std::string& path, int flags, mode_t mode) {
  refresh_directories_of(path);
  int fd = -1;
  while ((fd = open(path.c_str(), flags | O_CLOEXEC, mode)) < 0 && was_interrupted()) {
  }
  return Fd(fd);
}

Fd open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd = try_open(path, flags, mode);
  if (!fd) throw os_error(path);
  return fd;
}

Fd duplicate(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy) throw os_error("cannot copy a descriptor");
  return copy;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw os_error("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw os_error("cannot make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::string shared_path(const Fd& file) { return sformat("/proc/{}/fd/{}", getpid(), file.get()); }

Fd temporary_file() {
  const std::string directory = env_or("TMPDIR", "/tmp");
  std::string path = directory + "/taskutils-XXXXXX";
  Fd fd(mkostemp(path.data(), O_CLOEXEC));
  if (!fd) throw os_error("cannot make a temporary file in " + directory + " (set TMPDIR)");
  unlink(path.c_str());
  return fd;
}

size_t read_some(int fd, char* into, size_t size, std::string_view name) {
  for (;;) {
    const ssize_t got = read(fd, into, size);
    if (got >= 0) return static_cast<size_t>(got);
    if (!ready_again(fd, POLLIN)) throw os_error(name);
  }
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t put = write(fd, bytes.data(), bytes.size());
    if (put >= 0) {
      bytes.remove_prefix(static_cast<size_t>(put));
    } else if (!ready_again(fd, POLLOUT)) {
      const int code = errno;
      throw os_error(sformat("cannot write {}", name), code);
    }
  }
}

std::string read_rest(int fd, std::string_view name) {
  std::string content;
  std::array<char, 8192> block;
  while (const size_t got = read_some(fd, block.data(), block.size(), name)) content.append(block.data(), got);
  return content;
}

std::optional<std::string> try_read_file(const std::string& path) {
  const Fd fd = try_open(path, O_RDONLY);
  if (!fd) return std::nullopt;
  try {
    return read_rest(fd.get(), path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string read_tail(const std::string& path, size_t size) {
  struct stat info {};
  if (!status_of(path, info) || !S_ISREG(info.st_mode)) return "";
  std::string tail(std::min(static_cast<size_t>(info.st_size), size), '\0');
  const ssize_t got =
      pread(try_open(path, O_RDONLY).get(), tail.data(), tail.size(), info.st_size - static_cast<off_t>(tail.size()));
  tail.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return tail;
}

void copy_file_to(int from, int to, std::string_view to_name) {
  lseek(from, 0, SEEK_SET);
  std::array<char, 65536> block;
  while (const size_t got = read_some(from, block.data(), block.size(), "a temporary file")) {
    write_all(to, {block.data(), got}, to_name);
  }
}

size_t move_in_kernel(int from, int to, uint64_t size) {
  const size_t step = std::min<uint64_t>(size, 16 << 20);
  ssize_t moved = splice(from, nullptr, to, nullptr, step, 0);
  if (moved < 0 && errno == EINVAL) moved = sendfile(to, from, nullptr, step);
  return static_cast<size_t>(std::max<ssize_t>(moved, 0));
}

bool readable(int fd, int timeout_ms) {
  pollfd watched{fd, POLLIN, 0};
  return poll(&watched, 1, timeout_ms) > 0;
}

void widen_pipe(int fd) { fcntl(fd, F_SETPIPE_SZ, 1 << 20); }

void await_lock(int fd, int try_command, int wait_command, struct flock range) {
  constexpr int kLongestPauseMs = 20;
  for (int pause_ms = 1; fcntl(fd, try_command, &range) != 0; pause_ms = std::min(pause_ms * 2, kLongestPauseMs)) {
    if (errno != EAGAIN && errno != EACCES && !was_interrupted()) return;
    // An NFS client that waits for a lock may sleep for 30 seconds after the lock has become free.
    if (is_shared(fd)) {
      if (poll(nullptr, 0, pause_ms) != 0) was_interrupted();
    } else if (fcntl(fd, wait_command, &range) == 0 || !was_interrupted()) {
      return;
    }
  }
}

WriteTurn::WriteTurn(int fd) : fd_(fd) { await_lock(fd_, F_SETLK, F_SETLKW, first_byte(F_WRLCK)); }

WriteTurn::~WriteTurn() {
  struct flock range = first_byte(F_UNLCK);
  fcntl(fd_, F_SETLK, &range);
}

}  // namespace tu
