#include "fingerprint/log_places.h"

#include <sys/stat.h>

#include <filesystem>

#include "sys/paths.h"
#include "task/task_paths.h"
#include "text/text.h"

namespace tu {

namespace fs = std::filesystem;

// Every name of the log must lead to one place, even a link to a log that is yet to be made.
static std::string file_behind(const std::string& log_path) {
  if (link_target(log_path).empty()) return log_path;
  return absolute_path(LinkFollower().chain(file_key("", log_path)).back());
}

Strings names_beside(const std::string& log_path) {
  Strings names;
  for (const std::string& path : {log_path, file_behind(log_path)}) {
    const std::string name(base_name(normal_path(path)));
    names = std::move(names) + Strings{name + ".slurm", '.' + name + ".live", '.' + name + ".cache"};
  }
  return names;
}

std::string directory_beside(const std::string& log_path, std::string_view suffix) {
  if (log_path.ends_with('/') || is_directory(log_path)) return sformat("{}/.{}", log_path, suffix);
  const std::string file = file_behind(log_path);
  const size_t name = file.rfind('/') + 1;
  return sformat("{}.{}.{}", file.substr(0, name), file.substr(name), suffix);
}

std::string directory_holding_log(const std::string& log_path) {
  std::error_code ignored;
  const fs::path log = fs::weakly_canonical(absolute_path(file_behind(log_path)), ignored);
  return (log.has_filename() ? log : log.parent_path()).parent_path();
}

std::string directory_from_log(const std::string& log_path) {
  struct stat info {};
  const bool is_a_link = lstat(log_path.c_str(), &info) == 0 && S_ISLNK(info.st_mode);
  if (!is_a_link && log_path.find('/') == std::string::npos) return ".";
  return fs::path(absolute_path("")).lexically_relative(directory_holding_log(log_path));
}

}  // namespace tu
