#include "fingerprint/hash_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <unordered_map>

#include "fingerprint/log_places.h"
#include "fingerprint/range_lock.h"
#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/shared_files.h"
#include "text/text.h"

namespace tu {

std::string remembered_hash(int64_t stamp, const std::function<std::string()>& compute) {
  constexpr size_t kMostRemembered = 1000;
  thread_local std::unordered_map<int64_t, std::string> hashes;
  if (const auto known = hashes.find(stamp); known != hashes.end()) return known->second;
  std::string hash = compute();
  if (hashes.size() == kMostRemembered) hashes.clear();
  if (!hash.empty()) hashes.emplace(stamp, hash);
  return hash;
}

// An entry is the line "STAMP HASH". Where none can be written, the hash is only computed.
std::string shared_hash(const std::string& log_path, std::string_view identity, int64_t stamp,
                        const std::function<std::string()>& compute) {
  struct stat log {};
  if (!status_of(log_path, log)) return compute();
  const std::string directory = cache_directory(log_path);
  mkdir(directory.c_str(), 0777);
  const Fd entry = try_open(directory + '/' + stable_id({identity}), O_RDWR | O_CREAT | O_NOFOLLOW, log.st_mode & 0666);
  if (!entry) return compute();
  lock_byte(entry.get(), 0, F_WRLCK, true);
  const std::string start = sformat("{} ", stamp);
  const std::string known = read_rest(entry.get(), directory);
  if (known.starts_with(start) && known.ends_with('\n')) return std::string(trim(known.substr(start.size())));
  std::string hash = compute();
  const std::string line = start + hash + '\n';
  if (!hash.empty() && ftruncate(entry.get(), 0) == 0) {
    [[maybe_unused]] const ssize_t written = pwrite(entry.get(), line.data(), line.size(), 0);
  }
  return hash;
}

}  // namespace tu
