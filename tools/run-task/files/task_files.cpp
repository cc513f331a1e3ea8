#include "files/task_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "cli/program.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

namespace fs = std::filesystem;

File::File(const std::string& cwd, std::string its_path)
    : path(std::move(its_path)), place(from_cwd(cwd, path)), key(file_key(cwd, path)) {}

Files outputs_of(const Task& task) {
  Files outputs;
  for (const std::string& path : task.outputs) outputs.emplace_back(task.cwd, path);
  if (task.temp.empty()) return outputs;
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < outputs.size(); ++i) places.emplace(outputs[i].key, i);
  for (const std::string& path : task.temp) {
    File file(task.cwd, path);
    const auto [place, is_new] = places.emplace(file.key, outputs.size());
    if (is_new) outputs.push_back(std::move(file));
    outputs[place->second].is_temp = true;
  }
  return outputs;
}

bool is_within_a_tick(Micros time, Micros now) {
  using namespace std::chrono_literals;
  // Some file systems keep only whole seconds.
  return now - time < (time % 1s == 0us ? 2s : 20ms);
}

// Sorted, and good until the next call. With a pattern for each sample, one large directory is asked for very often.
static const Strings& names_in(const std::string& directory) {
  struct Listing {
    Strings names;
    std::optional<Micros> changed;  // absent if a later change might not show
  };
  constexpr size_t kMostListings = 1000;
  static const Strings none;
  thread_local std::map<std::pair<dev_t, ino_t>, Listing> listings;

  // Opening it makes a network file system ask its server.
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

static Strings names_matching(const std::string& directory, const std::string& pattern) {
  const std::string start = pattern.substr(0, pattern.find_first_of("*?[\\"));
  const std::string ending = pattern.substr(pattern.find_last_of("*?[]\\") + 1);
  const Strings& names = names_in(directory);
  Strings found;
  for (auto name = std::ranges::lower_bound(names, start); name != names.end() && name->starts_with(start); ++name) {
    if (name->ends_with(ending) && matches_pattern(pattern, *name)) found.push_back(*name);
  }
  return found;
}

// glob(3) would bring the user database into a static program.
Strings match_on_disk(const std::string& cwd, const std::string& pattern) {
  Strings found{""};
  for (const fs::path& part : fs::path(pattern)) {
    const bool is_literal = part.native().find_first_of("*?[\\") == std::string::npos;
    for (const std::string& directory : std::exchange(found, {})) {
      if (is_literal) {
        const std::string path = directory / part;
        if (path_exists(from_cwd(cwd, path))) found.push_back(path);
        continue;
      }
      for (const std::string& name : names_matching(from_cwd(cwd, directory.empty() ? "." : directory), part)) {
        found.push_back(fs::path(directory) / name);
      }
    }
  }
  return found;
}

// By key.
static std::map<std::string, std::string> matches_of(const Task& task, const std::string& pattern,
                                                     const Strings& promised) {
  std::map<std::string, std::string> matches;
  for (const std::string& path : match_on_disk(task.cwd, pattern)) matches.emplace(file_key(task.cwd, path), path);
  const std::string wanted = pattern_key(task.cwd, pattern);
  for (const std::string& key : promised) {
    if (matches.contains(key) || !matches_pattern(wanted, key)) continue;
    const fs::path whole = absolute_path(key);
    matches.emplace(key, pattern.starts_with('/') ? whole : whole.lexically_relative(absolute_path(task.cwd)));
  }
  return matches;
}

Files inputs_of(const Task& task, const Strings& promised) {
  Files inputs;
  std::set<std::string> taken;
  for (const std::string& path : task.inputs) {
    File file(task.cwd, path);
    if (!is_pattern(task.cwd, path) || std::ranges::binary_search(promised, file.key)) {
      inputs.push_back(std::move(file));
      continue;
    }
    if (taken.empty()) {
      for (const std::string& each : task.inputs + task.outputs + task.temp) taken.insert(file_key(task.cwd, each));
    }
    for (const auto& [key, match] : matches_of(task, path, promised)) {
      if (taken.insert(key).second) inputs.emplace_back(task.cwd, match).is_match = true;
    }
  }
  return inputs;
}

Strings paths_of(const Files& files) {
  Strings paths;
  for (const File& file : files) paths.push_back(file.path);
  return paths;
}

void locate_input_option(const std::string& cwd, std::string& path) {
  if (!cwd.empty() && !path_exists(from_cwd(cwd, path)) && path_exists(path)) path = absolute_path(path);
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

void delete_outputs(const Task& task) {
  for (const File& output : outputs_of(task)) {
    std::error_code ignored;
    if (!fs::is_regular_file(output.place, ignored)) continue;
    const std::string action = sformat("{}: deleting {}", printable(task.name), quote(output.place));
    cli::say(unlink(output.place.c_str()) == 0 ? action : os_error(action).what());
  }
}

void delete_temp(const std::string& place) {
  std::error_code error;
  if (fs::is_other(fs::symlink_status(place, error))) return;  // such as /dev/null
  fs::remove_all(place, error);
  if (error) cli::warn(os_error("cannot delete the temp file " + quote(place), error.value()).what());
}

}  // namespace tu::run
