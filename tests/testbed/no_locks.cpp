// Preloaded, this makes a file system seem to have no locks, as Lustre has under noflock. With NO_LOCKS=granted every
// lock is granted instead, which is what processes on two nodes see under localflock.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(cert-dcl50-cpp,readability-inconsistent-declaration-parameter-name)
extern "C" int fcntl(int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  const long argument = va_arg(rest, long);
  va_end(rest);
  constexpr int kSetOnOpenFile = 37;
  constexpr int kSetOnOpenFileAndWait = 38;
  if (command != F_SETLK && command != F_SETLKW && command != kSetOnOpenFile && command != kSetOnOpenFileAndWait)
    return static_cast<int>(syscall(SYS_fcntl, fd, command, argument));
  const char* manner = std::getenv("NO_LOCKS");
  errno = ENOSYS;
  return manner != nullptr && std::string_view(manner) == "granted" ? 0 : -1;
}
