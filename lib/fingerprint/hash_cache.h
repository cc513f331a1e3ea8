// Remembers the hashes of files by their stamps, so that a file which many tasks name is read once.
#pragma once

#include <functional>
#include <string>

namespace tu {

// Each returns what `compute` returns, or what it returned before for the same stamp. An empty hash is not kept.

// This one is for small files, and remembers within one thread.
std::string remembered_hash(int64_t stamp, const std::function<std::string()>& compute);

// This one is for large files, and shares among all processes that use the log, on any node. Processes that want the
// same hash at once take turns. `identity` says which file this is, so that the cache has one entry for it however
// often it changes.
std::string shared_hash(const std::string& log_path, std::string_view identity, int64_t stamp,
                        const std::function<std::string()>& compute);

}  // namespace tu
