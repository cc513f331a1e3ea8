// Moves a file's bytes into a pipe with one copy. They are read into a fresh huge page, which the pipe is given and
// nobody writes again. A plain write would copy them twice, and allocate a small page for every 4 KiB.
#pragma once

#include <cstdint>
#include <string_view>

namespace tu::pack {

// Moves up to `size` bytes, and returns how many. 0 means the end of the file, or that this way is not worth taking:
// `to` is no pipe, the bytes are few, or the system has no huge page to spare.
size_t give_to_pipe(int from, int to, uint64_t size, std::string_view from_name);

}  // namespace tu::pack
