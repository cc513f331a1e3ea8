// Copies payloads inside the kernel, where that makes a true copy.
#pragma once

#include <sys/stat.h>

#include "sys/fd.h"

namespace tu {

// Like move_in_kernel(), but moves nothing into a pipe or a socket. The kernel would only lend them the pages of the
// source, and a later write to that file would change what their reader gets.
inline size_t copy_in_kernel(int from, int to, uint64_t size) {
  struct stat info {};
  if (fstat(to, &info) != 0 || S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode)) return 0;
  return move_in_kernel(from, to, size);
}

}  // namespace tu
