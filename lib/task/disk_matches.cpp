#include "task/disk_matches.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "sys/fd.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu {
namespace {

namespace fs = std::filesystem;

// Sorted, and good until the next call. With a pattern for each sample, one large directory is asked for very often.
const Strings& names_in(const std::string& directory) {
  struct Listing {
    Strings names;
    std::optional<Micros> changed;  // absent if a later change might not show
  };
  constexpr size_t kMostListings = 1000;
  static const Strings none;
  thread_local std::map<std::pair<dev_t, ino_t>, Listing> listings;
  // Opening the directory makes a network file system ask its server.
  const Fd opened = try_open(directory, O_RDONLY | O_DIRECTORY);
  struct stat info {};
  if (!opened || fstat(opened.get(), &info) != 0) return none;
  if (listings.size() > kMostListings) listings.clear();
  Listing& listing = listings[{info.st_dev, info.st_ino}];
  const Micros changed = micros(info.st_ctim);
  if (listing.changed == changed) return listing.names;
  listing = {};
  if (!is_within_a_tick(changed, since_epoch())) listing.changed = changed;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory, ignored)) listing.names.push_back(entry.path().filename());
  std::ranges::sort(listing.names);
  return listing.names;
}

Strings names_matching(const std::string& directory, const std::string& pattern) {
  const std::string start = pattern.substr(0, pattern.find_first_of("*?[\\"));
  const std::string ending = pattern.substr(pattern.find_last_of("*?[]\\") + 1);
  const Strings& names = names_in(directory);
  Strings found;
  for (auto name = std::ranges::lower_bound(names, start); name != names.end() && name->starts_with(start); ++name) {
    if (name->ends_with(ending) && matches_pattern(pattern, *name)) found.push_back(*name);
  }
  return found;
}

std::string place_of(const std::string& cwd, const std::string& directory) {
  return from_cwd(cwd, directory.empty() ? "." : directory);
}

// For **: adds the directory and all the directories below it, or at the end of a pattern all the other files below it.
// As in bash, it enters no directory by a link.
void add_all_below(const std::string& cwd, const std::string& top, bool wants_files, Strings& found) {
  for (Strings unlisted{top}; !unlisted.empty();) {
    const std::string directory = std::move(unlisted.back());
    unlisted.pop_back();
    if (!wants_files) found.push_back(directory);
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(place_of(cwd, directory), ignored)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') || name == kPythonCache) continue;
      const std::string path = fs::path(directory) / name;
      if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) {
        unlisted.push_back(path);
      } else if (wants_files) {
        found.push_back(path);
      }
    }
  }
}

}  // namespace

Strings match_on_disk(const std::string& cwd, const std::string& pattern) {
  Strings found{""};
  const fs::path parts(pattern);
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    const bool is_literal = part->native().find_first_of("*?[\\") == std::string::npos;
    for (const std::string& directory : std::exchange(found, {})) {
      if (is_literal) {
        const std::string path = directory / *part;
        if (path_exists(from_cwd(cwd, path))) found.push_back(path);
      } else if (part->native() == "**") {
        add_all_below(cwd, directory, std::next(part) == parts.end(), found);
      } else {
        for (const std::string& name : names_matching(place_of(cwd, directory), *part)) {
          found.push_back(fs::path(directory) / name);
        }
      }
    }
  }
  return found;
}

bool is_within_a_tick(Micros time, Micros now) {
  using namespace std::chrono_literals;
  // Some file systems keep only whole seconds.
  return now - time < (time % 1s == 0us ? 2s : 20ms);
}

}  // namespace tu
