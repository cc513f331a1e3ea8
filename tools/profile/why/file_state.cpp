#include "why/file_state.h"

#include <algorithm>

#include "sys/paths.h"
#include "why/write_index.h"

namespace tu::profile {

std::string_view state_name(FileState state) {
  constexpr std::array<std::string_view, 4> kNames{"same", "changed", "missing", "unknown"};
  return kNames[static_cast<size_t>(state)];
}

File file_in(const std::string& directory, const std::string& path) {
  File file(directory, path);
  file.key = absolute_key("", file.key);
  return file;
}

// A record has a hash only of a file that was within its run's --hash-limit, so no limit is needed here.
FileStates::FileStates(const std::string& log)
    : fingerprinter_({kLargestAmount, log == "-" ? "" : log}), as_earlier_releases_(fingerprinter_) {
  fingerprinter_.leave_the_cache_alone();
  fingerprinter_.assume_directories_rest();
  as_earlier_releases_.leave_the_cache_alone();
  as_earlier_releases_.count_python_caches();
}

FileState FileStates::of(const Fingerprint& then, const File& file, const Files& own) {
  if (!tells_content(then)) {
    // A fingerprint with a size and no time is of a pipe or a device, and one with a link leads nowhere.
    const bool may_be_absent = !then.written && (then.bytes || !then.link.empty());
    return may_be_absent || path_exists(file.place) ? FileState::unknown : FileState::missing;
  }
  const Look now = fingerprinter_.look_at(file, own);
  if (!now.print.bytes) return FileState::missing;
  if (then.changed) return FileState::changed;
  if (fingerprinter_.is_unchanged(then, now, file, own)) return FileState::same;
  if (then.listing.empty()) return FileState::changed;
  // An output directory's fingerprint leaves out the kept files in it, but includes other outputs. A record does not
  // say which files were kept, so both readings are tried.
  const auto is_in_it = [&file](const File& other) { return is_inside(other.key, file.key); };
  if (std::ranges::any_of(own, is_in_it) && fingerprinter_.is_unchanged(then, file)) return FileState::same;
  return !then.stamp && as_earlier_releases_.is_unchanged(then, file, own) ? FileState::same : FileState::changed;
}

}  // namespace tu::profile
