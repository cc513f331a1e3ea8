#include "resources/range_locks.h"

#include <filesystem>

#include "fingerprint/range_lock.h"
#include "sys/ids.h"

namespace tu::run {

static Error cannot_lock() { return os_error("cannot lock a lease; set RUN_TASK_LOCKS to a local directory"); }

RangeLocks::RangeLocks(const std::string& directory, const std::string& scope) {
  anchors_.push_back({open_file(directory, O_RDONLY | O_DIRECTORY), scope});
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(directory, error);
  if (error) throw os_error(directory, error.value());
  Fd above = try_open(real.parent_path(), O_RDONLY | O_DIRECTORY);
  if (!above && errno == ENOENT) throw os_error(directory);
  if (above) anchors_.push_back({std::move(above), sformat("{}/{}", real.filename().native(), scope)});
}

off_t RangeLocks::Anchor::origin(const std::string& name) const {
  return static_cast<off_t>(hash_bytes(sformat("{} {}", prefix, name)) >> 2);
}

// The kernel reports just one of the locks that are in the way, so both sides of that lock are searched too.
void RangeLocks::Anchor::add_free_parts(off_t origin, Units units, std::vector<Units>& parts) const {
  if (units.count <= 0) return;
  struct flock found = byte_range(F_WRLCK, origin + units.first, units.count);
  if (fcntl(directory.get(), F_OFD_GETLK, &found) != 0) throw cannot_lock();
  if (found.l_type == F_UNLCK) return parts.push_back(units);
  const int64_t first = found.l_start - origin;
  const int64_t end = units.first + units.count;
  add_free_parts(origin, {units.first, first - units.first}, parts);
  if (found.l_len > 0) add_free_parts(origin, {first + found.l_len, end - first - found.l_len}, parts);
}

std::vector<Units> RangeLocks::free_parts(const std::string& name, Units units) const {
  std::vector<Units> parts{units};
  for (const Anchor& anchor : anchors_) {
    for (const Units part : std::exchange(parts, {})) anchor.add_free_parts(anchor.origin(name), part, parts);
  }
  return parts;
}

bool RangeLocks::is_free(const std::string& name, Units units) const {
  const std::vector<Units> parts = free_parts(name, units);
  return parts.size() == 1 && parts[0].count == units.count;
}

void RangeLocks::lock(const std::string& name, Units units) {
  for (const Anchor& anchor : anchors_) {
    struct flock range = byte_range(F_RDLCK, anchor.origin(name) + units.first, units.count);
    if (fcntl(anchor.directory.get(), F_OFD_SETLK, &range) != 0) throw cannot_lock();
  }
}

void RangeLocks::unlock_all() {
  struct flock everything = byte_range(F_UNLCK, 0, 0);
  for (const Anchor& anchor : anchors_) fcntl(anchor.directory.get(), F_OFD_SETLK, &everything);
}

std::vector<int> RangeLocks::descriptors() const {
  std::vector<int> fds;
  fds.reserve(anchors_.size());
  for (const Anchor& anchor : anchors_) fds.push_back(anchor.directory.get());
  return fds;
}

}  // namespace tu::run
