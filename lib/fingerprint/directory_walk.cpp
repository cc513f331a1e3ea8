#include "fingerprint/directory_walk.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "fingerprint/log_places.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu {
namespace {

namespace fs = std::filesystem;
using Type = DirectoryEntry::Type;

// Returns the files that lie inside `directory`, by their names within it.
std::set<std::string> those_inside(const File& directory, const Files& files) {
  std::set<std::string> names;
  for (const File& file : files) {
    if (is_inside(file.key, directory.key))
      names.insert(file.key.substr(directory.key == "." ? 0 : directory.key.size() + 1));
  }
  return names;
}

bool leads_to_any(const std::string& prefix, const std::set<std::string>& names) {
  const auto first = names.lower_bound(prefix);
  return first != names.end() && first->starts_with(prefix);
}

// The log changes with every record, so a directory that holds it would never be up to date.
class LogFiles {
 public:
  explicit LogFiles(const std::string& log) : directories_(log.empty() ? Strings() : names_beside(log)) {
    exists_ = !log.empty() && status_of(log, info_);
  }
  bool include(std::string_view name, const struct stat& info) const {
    if (exists_ && info.st_ino == info_.st_ino && info.st_dev == info_.st_dev) return true;
    return S_ISDIR(info.st_mode) && std::ranges::count(directories_, name) > 0;
  }

 private:
  Strings directories_;
  struct stat info_ {};
  bool exists_ = false;
};

// Python's cache must not make the difference between an empty directory and another.
bool is_empty(const std::string& directory, const WalkRules& rules) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (rules.with_python_caches || base_name(entry.path().native()) != kPythonCache) return false;
  }
  return !error;
}

}  // namespace

void walk_directory(const File& directory, const Files& left_out, const WalkRules& rules,
                    const std::function<void(const DirectoryEntry&)>& visit) {
  const DirectoriesAtRest at_rest;
  const std::set<std::string> skipped = those_inside(directory, left_out);
  const LogFiles log(rules.log);
  const std::string top = fs::path(directory.place) / "";
  std::error_code error;
  std::set<std::pair<dev_t, ino_t>> entered;
  fs::recursive_directory_iterator entry(
      top, fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink, error);
  for (; entry != fs::end(entry); entry.increment(error)) {
    const std::string& place = entry->path().native();
    const std::string name = place.substr(top.size());
    struct stat info {};
    const bool leads_nowhere = !status_of(place, info);
    if (leads_nowhere) lstat(place.c_str(), &info);
    const auto pass_by = [&](std::optional<Type> type) {
      entry.disable_recursion_pending();
      if (type) visit({*type, name, place, info});
    };
    const bool is_python_cache = base_name(name) == kPythonCache && !rules.with_python_caches;
    if (skipped.contains(name) || is_python_cache || log.include(base_name(name), info)) {
      pass_by(std::nullopt);
    } else if (!S_ISDIR(info.st_mode)) {
      pass_by(S_ISREG(info.st_mode) ? Type::file : Type::other);
    } else if (base_name(name) == kSetAsideDirectory) {
      pass_by(Type::set_aside);
    } else if (entry->is_symlink(error) && !entered.emplace(info.st_dev, info.st_ino).second) {
      pass_by(Type::repeated_link);
    } else if (access(place.c_str(), R_OK | X_OK) != 0) {
      pass_by(Type::other);
    } else if (is_empty(place, rules) && !leads_to_any(name + '/', skipped)) {
      pass_by(Type::empty_directory);
    } else {
      visit({Type::directory, name, place, info});
    }
  }
}

}  // namespace tu
