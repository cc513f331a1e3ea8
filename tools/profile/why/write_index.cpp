#include "why/write_index.h"

#include <algorithm>

#include "sys/paths.h"

namespace tu::profile {
namespace {

std::string made_absolute(const std::string& key) {
  static const std::string cwd = absolute_path("");
  if (key.starts_with('/')) return key;
  return key == "." ? cwd : (cwd == "/" ? "" : cwd) + '/' + key;
}

}  // namespace

std::string absolute_key(const std::string& directory, const std::string& path) {
  return made_absolute(file_key(directory, path));
}

WriteIndex::WriteIndex(const Attempts& attempts)
    : attempts_(attempts), next_by_name_(attempts.writes().size()), is_moved_(attempts.writes().size()) {
  constexpr size_t kAhead = 16;
  const LargeVector<Write>& writes = attempts.writes();
  first_by_name_.reserve(writes.size());
  for (uint32_t write = 0; write < writes.size(); ++write) {
    if (write + kAhead < writes.size()) first_by_name_.prefetch_slot(writes[write + kAhead].name_hash);
    const uint32_t first = first_by_name_.emplace(writes[write].name_hash, write);
    next_by_name_[write] = first == write ? IdTable::kAbsent : std::exchange(next_by_name_[first], write);
  }
}

std::string WriteIndex::key_of(const Write& write) const {
  return absolute_key(attempts_.directory(write.record), std::string(write.path()));
}

std::string WriteIndex::real_path_of(const Write& write) { return made_absolute(links_.real_key(key_of(write))); }

Strings WriteIndex::real_paths(const std::string& key) {
  Strings paths = links_.chain(key);
  for (std::string& path : paths) path = made_absolute(path);
  return paths;
}

Strings WriteIndex::real_paths_around(const std::string& key) {
  Strings paths;
  for (const std::string& spelling : Strings{key} + real_paths(key)) {
    for (std::string_view outer = parent_key(spelling); !outer.empty(); outer = parent_key(outer)) {
      if (std::ranges::count(paths, outer) > 0) continue;
      std::string real = made_absolute(links_.real_key(outer));
      if (std::ranges::count(paths, real) == 0) paths.push_back(std::move(real));
    }
  }
  return paths;
}

const Writes& WriteIndex::writes_of(const std::string& real_path) {
  static const Writes none;
  const uint32_t first = first_by_name_.find(hash_of_last_part(real_path));
  if (first != IdTable::kAbsent && !is_moved_[first]) {
    is_moved_[first] = true;
    Writes alike;
    for (uint32_t write = first; write != IdTable::kAbsent; write = next_by_name_[write])
      alike.push_back(&attempts_.writes()[write]);
    std::ranges::sort(alike);
    for (const Write* write : alike) by_path_[real_path_of(*write)].push_back(write);
  }
  const auto found = by_path_.find(real_path);
  return found != by_path_.end() ? found->second : none;
}

void WriteIndex::group_by_directory() {
  by_directory_.emplace();
  std::unordered_map<std::string, Writes*> by_spelling;
  std::string spelling;
  for (const Write& write : attempts_.writes()) {
    std::string_view path = write.path();
    while (path.ends_with('/') || path.ends_with("/.")) path.remove_suffix(1);
    spelling.assign(attempts_.directory(write.record)).append(1, '\0').append(path.substr(0, path.rfind('/') + 1));
    Writes*& group = by_spelling[spelling];
    if (group == nullptr) group = &by_directory_->emplace(parent_key(real_path_of(write)), Writes())->second;
    group->push_back(&write);
  }
}

Strings WriteIndex::written_inside(const std::string& real_directory) {
  if (!by_directory_) group_by_directory();
  Strings paths;
  const auto take = [&](auto group, auto end) {
    for (; group != end; ++group) {
      for (const Write* write : group->second) paths.push_back(real_path_of(*write));
    }
  };
  take(by_directory_->lower_bound(real_directory), by_directory_->upper_bound(real_directory));
  // '0' follows '/' in ASCII, so this range has every path under the directory.
  take(by_directory_->lower_bound(real_directory + '/'), by_directory_->lower_bound(real_directory + '0'));
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

void WriteIndex::follow_written_links() {
  std::unordered_map<std::string, Strings> chains;
  std::map<std::string, Writes> aliases;
  for (const Write& write : attempts_.writes()) {
    if (!write.path().ends_with('/') && !write.print().written) continue;
    const auto [chain, is_new] = chains.try_emplace(key_of(write));
    if (is_new) chain->second = real_paths(chain->first);
    if (chain->second.size() > 1) aliases[chain->second.back()].push_back(&write);
  }
  for (auto& [target, writes] : aliases) {
    const Writes& own = writes_of(target);
    writes.insert(writes.end(), own.begin(), own.end());
    std::ranges::sort(writes);
    by_path_[target] = std::move(writes);
  }
}

}  // namespace tu::profile
