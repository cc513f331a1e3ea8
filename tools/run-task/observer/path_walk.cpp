#include "observer/path_walk.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "task/task_paths.h"

namespace tu::run {

bool is_at_or_under(std::string_view path, std::string_view directory) {
  return path == directory || is_inside(path, directory);
}

std::string entry_of(std::string_view directory, std::string_view name) {
  return std::string(directory).append(directory == "/" ? "" : "/").append(name);
}

std::string_view directory_above(std::string_view path) {
  return path.size() <= 1 ? "" : path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

std::string text_of_link(const std::string& path) {
  std::array<char, PATH_MAX> text;
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(readlink(path.c_str(), text.data(), text.size()), 0))};
}

Walk walk_path(std::string_view path, bool follows_last_link, pid_t thread, const std::string& root) {
  constexpr size_t kMostLinks = 40;  // as in the kernel
  Walk walk{"/"};
  std::string& reached = walk.path;
  bool exists = true;
  std::string rest(path);
  for (size_t start = 0; start < rest.size();) {
    const size_t end = std::min(rest.find('/', start), rest.size());
    const std::string_view name = std::string_view(rest).substr(start, end - start);
    start = end + 1;
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      if (!exists) break;
      if (reached != "/") reached.resize(directory_above(reached).size());
      continue;
    }
    const size_t above = reached.size();
    reached.append(above == 1 ? "" : "/").append(name);
    if (!exists || (end == rest.size() && !follows_last_link)) continue;
    const bool is_the_thread = thread != 0 && (reached == "/proc/self" || reached == "/proc/thread-self");
    // A container's /proc numbers its processes differently, so ours is used.
    const std::string target =
        is_the_thread ? std::to_string(thread) : text_of_link(reached.starts_with("/proc/") ? reached : root + reached);
    if (target.empty() || walk.links.size() == kMostLinks) {
      exists = target.empty() && errno == EINVAL;
      continue;
    }
    walk.links.push_back(reached);
    reached.resize(target.starts_with('/') ? 1 : above);
    rest.replace(0, end, target);
    start = 0;
  }
  return walk;
}

}  // namespace tu::run
