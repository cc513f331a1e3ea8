#include "slurm/orders.h"

#include <algorithm>
#include <filesystem>

namespace tu::run {

void write_orders(const std::string& path, const Orders& orders) { store(path, orders); }

Orders parse_orders(std::string_view bytes) {
  constexpr std::string_view kVersion1 = "taskutils orders 1\n";
  return bytes.starts_with(kVersion1) ? parse_version_1_orders(bytes.substr(kVersion1.size()))
                                      : parse_stored<Orders>(bytes);
}

Orders read_orders(const std::string& path) {
  const std::string bytes = read_rest(open_file(path, O_RDONLY).get(), path);
  try {
    return parse_orders(bytes);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

static bool names_a_stream(const std::string& log) {
  return log == "-" || (log.starts_with("/dev/") && !log.starts_with("/dev/shm/"));
}

// Returns the given name, each further link, and lastly the log itself. Links among the directories above stay as they
// are, because they may lead to different places on different nodes.
static Strings names_on_the_way_to(const std::string& log) {
  constexpr size_t kMostLinks = 40;  // as in the kernel
  Strings names{log == "-" ? log : absolute_path(log)};
  while (!names_a_stream(names.back()) && names.size() <= kMostLinks) {
    const std::filesystem::path name = names.back().substr(0, names.back().find_last_not_of('/') + 1);
    const std::string target = link_target(name);
    if (target.empty()) break;
    names.push_back(name.parent_path() / target);
  }
  return names;
}

static std::string directory_for_name(const std::string& name) {
  if (names_a_stream(name)) return absolute_path(".run-task.slurm");
  return name + (!name.ends_with('/') && is_directory(name) ? "/.slurm" : ".slurm");
}

std::string log_behind_links(const std::string& log) { return names_on_the_way_to(log).back(); }

std::string state_directory(const std::string& log) { return directory_for_name(log_behind_links(log)); }

Strings existing_state_directories(const std::string& log) {
  const Strings names = names_on_the_way_to(log);
  Strings directories;
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const std::string directory = directory_for_name(*name);
    const auto is_the_same = [&directory](const std::string& other) {
      std::error_code ignored;
      return std::filesystem::equivalent(directory, other, ignored);
    };
    if (is_directory(directory) && std::ranges::none_of(directories, is_the_same)) directories.push_back(directory);
  }
  return directories;
}

Strings journal_directories(const std::string& log) {
  Strings journals;
  for (const std::string& directory : existing_state_directories(log)) {
    if (is_directory(directory + "/jobs")) journals.push_back(directory + "/jobs");
  }
  return journals;
}

Strings paths_in(const Strings& directories) {
  Strings paths;
  for (const std::string& directory : directories) {
    for (const std::string& name : list_directory(directory)) paths.push_back(sformat("{}/{}", directory, name));
  }
  if (directories.size() > 1) std::ranges::sort(paths);
  return paths;
}

}  // namespace tu::run
