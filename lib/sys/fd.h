// Owned descriptors, and system calls on them that retry and throw.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tu {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

// Every descriptor made here is close-on-exec.
Fd open_file(const std::string& path, int flags, mode_t mode = 0666);
Fd try_open(const std::string& path, int flags, mode_t mode = 0666);
Fd duplicate(int fd);
Pipe make_pipe();
// `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::pair<Fd, Fd> socket_pair(int type);
// A file with no name, in $TMPDIR.
Fd temporary_file();
// Returns a path by which other processes can open the file, for as long as this process holds it.
std::string shared_path(const Fd& file);

// Returns 0 only at the end. Both wait when the descriptor is non-blocking.
size_t read_some(int fd, char* into, size_t size, std::string_view name);
void write_all(int fd, std::string_view bytes, std::string_view name);
std::string read_rest(int fd, std::string_view name);
// The whole of a small file; nothing if it cannot be read.
std::optional<std::string> try_read_file(const std::string& path);
// The last `size` bytes of a regular file; empty for anything else.
std::string read_tail(const std::string& path, size_t size);
// Appends all of the seekable file `from` to `to`.
void copy_file_to(int from, int to, std::string_view to_name);

// Moves up to `size` bytes inside the kernel, and returns how many. 0 means the end, or that the kernel cannot
// join these two descriptors, or a failure: a plain read and write will tell which.
size_t move_in_kernel(int from, int to, uint64_t size);

// Whether a read would return within `timeout_ms`.
bool readable(int fd, int timeout_ms = 0);
// Asks for a larger pipe, which means fewer context switches. Harmless on anything else.
void widen_pipe(int fd);

// Returns once the lock has been taken, or cannot be had at all. The commands are F_SETLK and F_SETLKW, or their kin.
void await_lock(int fd, int try_command, int wait_command, struct flock range);

// Holds a POSIX write lock on a file's first byte, by which processes that share it take turns.
// Where the file system has no locks, it holds nothing.
class WriteTurn {
 public:
  explicit WriteTurn(int fd);
  WriteTurn(const WriteTurn&) = delete;
  WriteTurn& operator=(const WriteTurn&) = delete;
  ~WriteTurn();

 private:
  int fd_;
};

}  // namespace tu
