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

// The second is where the first is on another file system, or cannot be written.
std::array<std::string, 2> roots_for(const std::string& output) {
  return {std::string(kSetAsideDirectory), fs::path(output).parent_path() / kSetAsideDirectory};
}

// From `directory` up to `root`, as far as they are empty.
void remove_empty_directories(fs::path directory, const std::string& root) {
  while (rmdir(directory.c_str()) == 0 && directory != root) directory = directory.parent_path();
}

// Returns 0, or the reason for the failure. Another task may remove the directories on the way while they are empty.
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

// `shelf` is new, so nothing is replaced.
std::string set_aside(const std::string& place, const std::string& output, const std::string& shelf) {
  const std::string key = file_key("", place);
  int code = 0;
  for (const std::string& root : roots_for(output)) {
    std::string target = sformat("{}/{}/{}", root, shelf, key.starts_with('/') ? key.substr(1) : key);
    code = move_into(root, place, target);
    if (code == 0) return target;
  }
  throw os_error("cannot set aside " + quote(place), code);
}

std::string shelf_of(std::string_view owner) { return "failed/" + stable_id({owner}).substr(0, 16); }

}  // namespace

std::string set_aside_for_good(const std::string& place, const std::string& output) {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> date{};
  strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
  return set_aside(place, output, sformat("{}-{}", date.data(), random_id().substr(0, 12)));
}

std::string set_aside_until_success(const std::string& place, const std::string& output, std::string_view owner) {
  return set_aside(place, output, sformat("{}/{}", shelf_of(owner), random_id().substr(0, 12)));
}

void drop_leavings(const std::string& output, std::string_view owner) {
  for (const std::string& root : roots_for(output)) {
    const fs::path shelf = fs::path(root) / shelf_of(owner);
    std::error_code ignored;
    if (fs::remove_all(shelf, ignored) > 0) remove_empty_directories(shelf.parent_path(), root);
  }
}

}  // namespace tu::run
