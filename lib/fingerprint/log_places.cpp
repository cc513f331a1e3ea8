#include "fingerprint/log_places.h"

#include <sys/stat.h>

#include <filesystem>

#include "sys/paths.h"
#include "text/text.h"

namespace tu {

namespace fs = std::filesystem;

std::string directory_beside(const std::string& log_path, std::string_view suffix) {
  if (log_path.ends_with('/') || is_directory(log_path)) return sformat("{}/.{}", log_path, suffix);
  // Every name of the log must lead to one place.
  std::error_code error;
  const std::string target = fs::canonical(log_path, error);
  const std::string& file = error ? log_path : target;
  const size_t name = file.rfind('/') + 1;
  return sformat("{}.{}.{}", file.substr(0, name), file.substr(name), suffix);
}

std::string directory_holding_log(const std::string& log_path) {
  std::error_code ignored;
  const fs::path log = fs::weakly_canonical(absolute_path(log_path), ignored);
  return (log.has_filename() ? log : log.parent_path()).parent_path();
}

std::string directory_from_log(const std::string& log_path) {
  struct stat info {};
  const bool is_a_link = lstat(log_path.c_str(), &info) == 0 && S_ISLNK(info.st_mode);
  if (!is_a_link && log_path.find('/') == std::string::npos) return ".";
  return fs::path(absolute_path("")).lexically_relative(directory_holding_log(log_path));
}

}  // namespace tu
