#include "task/task_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "sys/paths.h"
#include "task/disk_matches.h"
#include "task/task_paths.h"

namespace tu {
namespace {

namespace fs = std::filesystem;

// From a key to the path by which the task knows the file.
using Matches = std::map<std::string, std::string>;

Matches matches_on_disk(const Task& task, const std::string& pattern) {
  Matches matches;
  for (const std::string& path : match_on_disk(task.cwd, pattern)) matches.emplace(file_key(task.cwd, path), path);
  return matches;
}

// Returns the pattern's matches that are promised or lie inside a promised directory, in the order of `promised`.
StringMap promised_matches(const Task& task, const std::string& pattern, const Strings& promised,
                           const Matches& on_disk) {
  const std::string wanted = pattern_key(task.cwd, pattern);
  StringMap matches;
  for (const std::string& key : promised) {
    if (const auto found = on_disk.find(key); found != on_disk.end()) {
      matches.emplace_back(*found);
    } else if (matches_pattern(wanted, key)) {
      const fs::path whole = absolute_path(key);
      matches.emplace_back(key, pattern.starts_with('/') ? whole : whole.lexically_relative(absolute_path(task.cwd)));
    }
    for (auto inner = on_disk.lower_bound(key + '/'); inner != on_disk.end() && is_inside(inner->first, key); ++inner) {
      matches.emplace_back(*inner);
    }
  }
  return matches;
}

bool is_a_pattern(const Task& task, const std::string& input, const Strings& promised) {
  return is_pattern(task.cwd, input) && std::ranges::count(promised, file_key(task.cwd, input)) == 0;
}

// The task's outputs and redirections, which no pattern of its own matches.
class OwnFiles {
 public:
  explicit OwnFiles(const Task& task) {
    for (const File& file : with_redirections(task, outputs_of(task))) keys_.insert(file.key);
  }
  bool hold(std::string_view key) const { return !nearest_among(keys_, key).empty(); }

 private:
  std::set<std::string, std::less<>> keys_;
};

}  // namespace

File::File(const std::string& cwd, std::string its_path)
    : path(std::move(its_path)), place(from_cwd(cwd, path)), key(file_key(cwd, path)) {}

Files outputs_of(const Task& task) {
  Files outputs;
  for (const std::string& path : task.outputs) outputs.emplace_back(task.cwd, path);
  if (!task.declares_outputs() && !task.stdout_path.empty() && !is_device_path(task.stdout_path)) {
    outputs.emplace_back(task.cwd, task.stdout_path).is_implied = true;
  }
  if (task.temp.empty() && task.keep.empty() && task.subgraph.empty()) return outputs;
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < outputs.size(); ++i) places.emplace(outputs[i].key, i);
  const auto add = [&](const std::string& path) -> File& {
    File file(task.cwd, path);
    const auto [place, is_new] = places.emplace(file.key, outputs.size());
    if (is_new) outputs.push_back(std::move(file));
    return outputs[place->second];
  };
  for (const std::string& path : task.temp) add(path).is_temp = true;
  for (const std::string& path : task.keep) add(path).is_kept = true;
  if (!task.subgraph.empty() && add(task.subgraph).is_temp)
    throw data_error(sformat("the subgraph {} cannot be temp, because every later run reads it", quote(task.subgraph)));
  return outputs;
}

Files redirections_of(const Task& task, const Files& outputs) {
  Files files;
  for (const std::string* path : {&task.stdout_path, &task.stderr_path}) {
    if (path->empty() || is_device_path(*path)) continue;
    File file(task.cwd, *path);
    file.is_implied = true;
    if (std::ranges::count(outputs, file.key, &File::key) + std::ranges::count(files, file.key, &File::key) == 0) {
      files.push_back(std::move(file));
    }
  }
  return files;
}

Files with_redirections(const Task& task, Files outputs) {
  for (File& file : redirections_of(task, outputs)) outputs.push_back(std::move(file));
  return outputs;
}

Files inputs_of(const Task& task, const Strings& promised) {
  Files inputs;
  std::set<std::string> listed;
  for (const std::string& path : task.inputs) {
    if (!is_a_pattern(task, path, promised)) {
      inputs.emplace_back(task.cwd, path);
      continue;
    }
    if (listed.empty()) {
      for (const std::string& each : task.inputs) listed.insert(file_key(task.cwd, each));
    }
    const Matches on_disk = matches_on_disk(task, path);
    StringMap matches = promised_matches(task, path, promised, on_disk);
    if (matches.empty()) matches.assign(on_disk.begin(), on_disk.end());
    const OwnFiles own(task);
    for (const auto& [key, match] : matches) {
      if (!own.hold(key) && listed.insert(key).second) inputs.emplace_back(task.cwd, match).is_match = true;
    }
  }
  for (const std::string& path : task.implied_inputs()) {
    File file(task.cwd, path);
    file.is_implied = true;
    if (std::ranges::count(inputs, file.key, &File::key) == 0) inputs.push_back(std::move(file));
  }
  return inputs;
}

Files left_out_by_patterns(const Task& task, const Strings& promised) {
  Matches left_out;
  for (const std::string& path : promised.empty() ? Strings() : task.inputs) {
    if (!is_a_pattern(task, path, promised)) continue;
    Matches on_disk = matches_on_disk(task, path);
    const StringMap matches = promised_matches(task, path, promised, on_disk);
    for (const auto& [key, match] : matches) on_disk.erase(key);
    if (!matches.empty()) left_out.merge(on_disk);
  }
  if (left_out.empty()) return {};
  for (const File& input : inputs_of(task, promised)) left_out.erase(input.key);
  const OwnFiles own(task);
  Files files;
  for (const auto& [key, path] : left_out) {
    if (!own.hold(key)) files.emplace_back(task.cwd, path);
  }
  return files;
}

Strings declared_paths(const Files& files) {
  Strings paths;
  for (const File& file : files) {
    if (!file.is_implied) paths.push_back(file.path);
  }
  return paths;
}

void refuse_absent_inputs(const Task& task, const std::function<bool(const File&)>& will_be_made) {
  for (const std::string& path : task.inputs) {
    const File input(task.cwd, path);
    if ((will_be_made && will_be_made(input)) || path_exists(input.place)) continue;
    const std::string problem = errno == ENOENT ? "is absent" : os_error("cannot be reached").what();
    if (has_wildcard(path) && !match_on_disk(task.cwd, path).empty()) continue;
    throw data_error(sformat("{}: its input {} {}, and no task makes it", printable(task.name), quote(input.place),
                             has_wildcard(path) ? "matches no file" : problem));
  }
}

}  // namespace tu
