#include "task/inner_links.h"

#include <filesystem>
#include <unordered_set>
#include <utility>

#include "task/disk_matches.h"

namespace tu {

void InnerLinks::visit(const std::string& key, const std::string& rest) {
  if (is_made_(key)) return;
  const LinkFollower::Chain chain = links_.follow(key);
  for (size_t i = 1; i < chain.keys.size(); ++i) {
    targets_.push_back({chain.keys[i], rest});
    if (is_made_(chain.keys[i])) return;
  }
  if (chain.ends_at_a_directory && rest.empty()) unsearched_.push_back(chain.keys.back());
}

// A listing gives each entry's type, so only links and directories cost a system call.
void InnerLinks::search_directories() {
  std::unordered_set<std::string> searched;
  while (!unsearched_.empty()) {
    const std::string directory = std::move(unsearched_.back());
    unsearched_.pop_back();
    if (base_name(directory) == kSetAsideDirectory || !searched.insert(directory).second) continue;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
      if (entry.is_symlink(ignored) || entry.is_directory(ignored)) visit(file_key("", entry.path()), "");
    }
  }
}

std::vector<LinkTarget> InnerLinks::in_directory(const std::string& key) {
  unsearched_.push_back(key);
  search_directories();
  return std::move(targets_);
}

// Any part of the pattern from its first wildcard on may match a link, even one that leads nowhere yet.
std::vector<LinkTarget> InnerLinks::in_pattern(const std::string& pattern) {
  for (size_t end = literal_directory(pattern).size(); end < pattern.size();) {
    end = std::min(pattern.find('/', end + 1), pattern.size());
    const std::string start = pattern.substr(0, end);
    const std::string rest = pattern.substr(std::min(end + 1, pattern.size()));
    if (base_name(start) == "**" && !rest.empty()) continue;  // it enters no directory by a link
    for (const std::string& match : match_on_disk("", start, DanglingLinks::match)) visit(file_key("", match), rest);
  }
  search_directories();
  return std::move(targets_);
}

}  // namespace tu
