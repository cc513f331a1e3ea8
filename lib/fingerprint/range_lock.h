// Locks on ranges of bytes that belong to an open file, and so are kept by whoever inherits or is sent it.
#pragma once

#include <fcntl.h>

#include <cerrno>

#include "sys/fd.h"

#ifndef F_OFD_SETLK  // glibc before 2.20
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif

namespace tu {

// A length of 0 reaches to the end.
inline struct flock byte_range(short type, off_t start, off_t length) {
  struct flock range {};
  range.l_type = type;
  range.l_start = start;
  range.l_len = length;
  return range;
}

// Returns false only if another process has the lock. On a file system with no locks, nothing can be done, so it
// returns true.
inline bool lock_byte(int fd, off_t byte, short type, bool wait) {
  struct flock range = byte_range(type, byte, 1);
  if (wait) await_lock(fd, F_OFD_SETLK, F_OFD_SETLKW, range);
  return wait || fcntl(fd, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace tu
