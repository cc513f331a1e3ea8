#include "files/set_aside.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <filesystem>

#include "sys/ids.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

namespace fs = std::filesystem;

// The two places where an output can be set aside. The second serves if the first is on another file system, or cannot
// be written.
std::array<std::string, 2> roots_for(const std::string& output) {
  return {std::string(kSetAsideDirectory), fs::path(output).parent_path() / kSetAsideDirectory};
}

// Returns 0, or the errno of the failure. The move is tried again because another task may remove the directories on
// the way while they are empty.
int move_into(const std::string& root, const std::string& place, const std::string& target) {
  const fs::path directory = fs::path(target).parent_path();
  int code = ENOENT;
  for (int tries = 0; tries < 3 && code == ENOENT; ++tries) {
    std::error_code error;
    fs::create_directories(directory, error);
    code = error ? error.value() : std::rename(place.c_str(), target.c_str()) == 0 ? 0 : errno;
  }
  if (code != 0) remove_empty_directories(directory, root);
  return code;
}

// `subdirectory` is new, so the move replaces nothing.
std::string set_aside(const std::string& place, const std::string& output, const std::string& subdirectory) {
  const std::string key = file_key("", place);
  int code = 0;
  for (const std::string& root : roots_for(output)) {
    std::string target = sformat("{}/{}/{}", root, subdirectory, key.starts_with('/') ? key.substr(1) : key);
    code = move_into(root, place, target);
    if (code == 0) return target;
  }
  throw os_error("cannot set aside " + quote(place), code);
}

constexpr std::string_view kOfFailures = "failed";

std::string subdirectory_of(std::string_view owner) {
  return sformat("{}/{}", kOfFailures, stable_id({owner}).substr(0, 16));
}

}  // namespace

std::string set_aside_for_good(const std::string& place, const std::string& output) {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> date{};
  strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
  return set_aside(place, output, sformat("{}-{}", date.data(), random_id().substr(0, 12)));
}

std::string set_aside_until_success(const std::string& place, const std::string& output, std::string_view owner) {
  return set_aside(place, output, sformat("{}/{}", subdirectory_of(owner), random_id().substr(0, 12)));
}

void remove_empty_directories(const std::string& directory, const std::string& root) {
  for (fs::path next = directory; rmdir(next.c_str()) == 0 && next != root;) next = next.parent_path();
}

std::vector<std::string> subdirectories_holding(const std::string& root,
                                                const std::function<bool(const std::string&)>& is_ours) {
  const auto entries_in = [](const std::string& directory) {
    Strings paths = is_directory(directory) ? list_directory(directory) : Strings();
    for (std::string& path : paths) path.insert(0, directory + '/');
    return paths;
  };
  const std::string of_failures = sformat("{}/{}", root, kOfFailures);
  Strings subdirectories = entries_in(root);
  std::erase(subdirectories, of_failures);
  for (const std::string& owner : entries_in(of_failures))
    subdirectories = std::move(subdirectories) + entries_in(owner);
  std::erase_if(subdirectories, [&](const std::string& subdirectory) {
    for (Strings inside = entries_in(subdirectory); inside.size() == 1; inside = entries_in(inside[0])) {
      const std::string key = inside[0].substr(subdirectory.size());
      if (is_ours(key.substr(1)) || is_ours(key)) return false;
    }
    return true;
  });
  return subdirectories;
}

void delete_failed_outputs(const std::string& output, std::string_view owner) {
  for (const std::string& root : roots_for(output)) {
    const fs::path subdirectory = fs::path(root) / subdirectory_of(owner);
    std::error_code ignored;
    if (fs::remove_all(subdirectory, ignored) > 0) remove_empty_directories(subdirectory.parent_path(), root);
  }
}

}  // namespace tu::run
