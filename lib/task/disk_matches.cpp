#include "task/disk_matches.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "sys/directory_watch.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "task/by_ending.h"
#include "task/task_paths.h"

namespace tu {
namespace {

namespace fs = std::filesystem;

// With a pattern for each sample, one large directory is asked for very often, and tasks may be writing in it.
class DirectoryNames {
 public:
  // `changed` is the directory's change time.
  void bring_up_to_date(const std::string& directory, Micros changed) {
    if (watch_ ? apply_changes(directory) : changed_ == changed) return;
    // Setting a watch up and taking it down costs about as much as listing this many names.
    constexpr size_t kWorthAWatch = 2000;
    watch_.reset();
    if (names_listed_ >= kWorthAWatch && !watch_.emplace(DirectoryWatch::Interest::names).add(directory))
      watch_.reset();
    changed_ = is_within_a_tick(changed, since_epoch()) ? std::nullopt : std::optional(changed);
    by_ending_.clear();
    names_.clear();
    names_tried_ = 0;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(directory, ignored)) names_.insert(entry.path().filename());
    names_listed_ += ++listings_ > 1 ? names_.size() : 0;
  }

  // Returns the names that match, in order.
  Strings matching(const std::string& pattern) {
    const std::string start = pattern.substr(0, pattern.find_first_of("*?[\\"));
    const std::string ending = pattern.substr(pattern.find_last_of("*?[]\\") + 1);
    if (by_ending_.empty() && names_tried_ > ByEnding::kCostInPasses * names_.size())
      by_ending_ = {names_.begin(), names_.end()};
    Strings found;
    const auto try_name = [&](std::string_view name) {
      ++names_tried_;
      if (name.ends_with(ending) && matches_pattern(pattern, name)) found.emplace_back(name);
    };
    const auto first_by_start = names_.lower_bound(start);
    const auto first_by_ending = by_ending_.lower_bound(ending);
    const auto has_start = [&](auto name) { return name != names_.end() && name->starts_with(start); };
    const auto has_ending = [&](auto name) { return name != by_ending_.end() && name->ends_with(ending); };
    // Either range holds all the matches, so the shorter is tried.
    auto one = first_by_start;
    for (auto other = first_by_ending; has_start(one) && has_ending(other); ++other) ++one;
    if (by_ending_.empty() || !has_start(one)) {
      for (auto name = first_by_start; has_start(name); ++name) try_name(*name);
    } else {
      for (auto name = first_by_ending; has_ending(name); ++name) try_name(*name);
      std::ranges::sort(found);
    }
    return found;
  }

 private:
  bool apply_changes(const std::string& directory) {
    const DirectoryWatch::News news = watch_->take_news();
    for (const std::string& name : news.names) {
      if (entry_exists(from_cwd(directory, name))) {
        const std::string& kept = *names_.insert(name).first;
        if (!by_ending_.empty()) by_ending_.insert(kept);
      } else {
        by_ending_.erase(name);
        names_.erase(name);
      }
    }
    return news.is_complete;
  }

  std::set<std::string> names_;
  std::set<std::string_view, ByEnding> by_ending_;  // the same names, or none until sorting them has proved worth while
  size_t names_tried_ = 0;
  std::optional<Micros> changed_;  // absent if a later change might not show
  std::optional<DirectoryWatch> watch_;
  size_t listings_ = 0;
  size_t names_listed_ = 0;  // in all listings after the first
};

Strings names_matching(const std::string& directory, const std::string& pattern) {
  constexpr size_t kMostListings = 1000;
  thread_local std::map<std::pair<dev_t, ino_t>, DirectoryNames> listings;
  // Opening the directory makes a network file system ask its server.
  const Fd opened = try_open(directory, O_RDONLY | O_DIRECTORY);
  struct stat info {};
  if (!opened || fstat(opened.get(), &info) != 0) return {};
  if (listings.size() > kMostListings) listings.clear();
  DirectoryNames& names = listings[{info.st_dev, info.st_ino}];
  names.bring_up_to_date(directory, micros(info.st_ctim));
  return names.matching(pattern);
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

Strings match_on_disk(const std::string& cwd, const std::string& pattern, DanglingLinks dangling) {
  const auto exists = dangling == DanglingLinks::match ? entry_exists : path_exists;
  Strings found{""};
  const fs::path parts(pattern);
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    const bool is_literal = part->native().find_first_of("*?[\\") == std::string::npos;
    for (const std::string& directory : std::exchange(found, {})) {
      if (is_literal) {
        const std::string path = directory / *part;
        if (exists(from_cwd(cwd, path))) found.push_back(path);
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
