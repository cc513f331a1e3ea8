#include "observer/container_paths.h"

#include <sys/stat.h>

#include <algorithm>

#include "observer/path_walk.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// Returns the place that `path` would have if the directory `from`, which holds it, were at `to`.
std::string moved(std::string_view path, std::string_view from, std::string_view to) {
  return path == from ? std::string(to) : entry_of(to, path.substr(from == "/" ? 1 : from.size() + 1));
}

}  // namespace

std::vector<ContainerPaths::Mount> ContainerPaths::read_mounts(const std::string& mountinfo) {
  const std::string text = try_read_file(mountinfo).value_or("");
  const auto unescaped = [](std::string_view field) { return replace_all(field, "\\040", " "); };
  std::vector<Mount> mounts;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() > 4) mounts.push_back({std::string(fields[2]), unescaped(fields[3]), unescaped(fields[4])});
  }
  return mounts;
}

// Each of the thread's mounts that may hold the file is matched with each of our mounts that shows the same device.
Strings ContainerPaths::candidates(const Tracee& thread, const std::string& path, dev_t device) {
  Strings found;
  if (private_devices_.contains(device)) return found;
  const Mount* innermost = nullptr;
  const std::vector<Mount> theirs = read_mounts(thread.proc("mountinfo"));
  for (const Mount& mount : theirs) {
    if (!is_at_or_under(path, mount.point)) continue;
    if (innermost == nullptr || mount.point.size() >= innermost->point.size()) innermost = &mount;
    const std::string on_the_device = moved(path, mount.point, mount.source);
    for (const Mount& own : our_mounts_) {
      if (own.device == mount.device && is_at_or_under(on_the_device, own.source))
        found.push_back(moved(on_the_device, own.source, own.point));
    }
  }
  if (innermost != nullptr && std::ranges::count(our_mounts_, innermost->device, &Mount::device) == 0)
    private_devices_.insert(device);
  return found;
}

std::string ContainerPaths::ours(const Tracee& thread, const std::string& path) {
  const std::string root = thread.proc("root");
  // An absent file is placed by the nearest directory above it that exists.
  std::string existing = path;
  struct stat theirs {};
  while (!existing.empty() && lstat((root + existing).c_str(), &theirs) != 0) existing = directory_above(existing);
  if (existing.empty()) return "";
  const auto is_the_same_file = [&theirs](const std::string& candidate) {
    struct stat info {};
    return lstat(candidate.c_str(), &info) == 0 && info.st_dev == theirs.st_dev && info.st_ino == theirs.st_ino;
  };
  if (is_the_same_file(existing)) return path;
  for (const std::string& candidate :
       Strings{moved(existing, "/", text_of_link(root))} + candidates(thread, existing, theirs.st_dev)) {
    if (is_the_same_file(candidate)) return moved(path, existing, candidate);
  }
  // An image that is a directory is mounted, and then covered by an overlay, which passes on only sizes and times.
  for (const std::string& image :
       S_ISREG(theirs.st_mode) ? std::span(mounted_directories_) : std::span<std::string>()) {
    struct stat info {};
    const bool is_there = lstat((image + path).c_str(), &info) == 0;
    if (is_there && info.st_size == theirs.st_size && info.st_mtime == theirs.st_mtime) return image + path;
  }
  return "";
}

void ContainerPaths::note_mounted(const std::string& source) {
  struct stat info {};
  const bool is_a_directory = source.size() > 1 && stat(source.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
  if (is_a_directory && std::ranges::count(mounted_directories_, source) == 0) mounted_directories_.push_back(source);
}

}  // namespace tu::run
