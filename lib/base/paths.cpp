#include "base/paths.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "base/fd.h"
#include "base/format.h"

namespace tu {

bool is_directory(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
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

std::vector<std::string> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) throw os_error(path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> here;
  if (getcwd(here.data(), here.size()) == nullptr) throw os_error("cannot tell the working directory");
  return path.empty() ? std::string(here.data()) : sformat("{}/{}", here.data(), path);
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
