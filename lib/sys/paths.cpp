#include "sys/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "sys/fd.h"
#include "sys/shared_files.h"
#include "text/text.h"

namespace tu {

bool path_exists(const std::string& path) {
  struct stat info {};
  return status_of(path, info);
}

bool entry_exists(const std::string& path) {
  struct stat info {};
  return status_of_entry(path, info);
}

bool is_directory(const std::string& path) {
  struct stat info {};
  return status_of(path, info) && S_ISDIR(info.st_mode);
}

bool is_regular_file(const std::string& path) {
  struct stat info {};
  return status_of(path, info) && S_ISREG(info.st_mode);
}

std::string link_target(const std::string& path) {
  refresh_directories_of(path);
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored);
}

void make_directories(const std::string& path, mode_t mode) {
  if (is_directory(path)) return;
  for (size_t end = path.find('/', 1);; end = path.find('/', end + 1)) {
    const std::string prefix = path.substr(0, end);
    if (mkdir(prefix.c_str(), mode) != 0) {
      const int code = errno;
      if (!is_directory(prefix)) throw os_error("cannot make the directory " + prefix, code);
    }
    if (end == std::string::npos) return;
  }
}

static std::vector<std::string> names_in(const std::string& path, std::error_code& error) {
  refresh_directories_of(path);
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> list_directory(const std::string& path) {
  std::error_code error;
  std::vector<std::string> names = names_in(path, error);
  if (error) throw os_error(path, error.value());
  return names;
}

std::vector<std::string> try_list_directory(const std::string& path) {
  std::error_code ignored;
  return names_in(path, ignored);
}

std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  const std::string here = std::filesystem::current_path();
  return path.empty() ? here : here + "/" + path;
}

void rename_path(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw os_error("cannot rename " + from);
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string draft = sformat("{}.{}.new", path, getpid());
  try {
    Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write_all(file.get(), content, path);
    if (close(file.release()) != 0) throw os_error(path);  // NFS reports a full disk only now
    rename_path(draft, path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace tu
