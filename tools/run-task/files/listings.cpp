#include "files/listings.h"

#include <algorithm>

#include "fingerprint/directory_walk.h"
#include "fingerprint/log_places.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

// Some names come and go while a file is open: NFS's name for a deleted file, Vim's swap file, and Emacs's lock.
static bool is_a_working_file(std::string_view name) {
  return name.starts_with(".nfs0") || (name.starts_with('.') && name.ends_with(".swp")) || name.starts_with(".#");
}

Strings names_listed(const std::string& directory, const std::string& log) {
  Strings ours{std::string(kPythonCache), std::string(kSetAsideDirectory), ".run-task.slurm"};
  if (!log.empty()) ours = std::move(ours) + Strings{std::string(base_name(normal_path(log)))} + names_beside(log);
  Strings names = try_list_directory(directory);
  std::erase_if(names, [&ours](const std::string& name) {
    return std::ranges::count(ours, name) > 0 || suffix_of(name).starts_with(".attempt-") || is_a_working_file(name);
  });
  return names;
}

std::string_view suffix_of(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

bool is_installed_for_python(std::string_view path) {
  return mentions(path, {"/site-packages/", "/lib/python3"}) && !path.ends_with("/site-packages");
}

std::string hash_of_names(const Strings& names) {
  Digest digest;
  for (const std::string& name : names) digest.add_field(name);
  return digest.hex();
}

bool is_a_module_file(std::string_view name) {
  return name.ends_with(".py") || name.ends_with(".pyc") || name.ends_with(".so");
}

void keep_only_modules(Strings& names, const std::string& directory, const Strings& modules) {
  std::erase_if(names, [&](const std::string& name) {
    if (!std::ranges::binary_search(modules, module_of(name))) return true;
    return !is_a_module_file(name) &&
           std::ranges::none_of(try_list_directory(directory + '/' + name), is_a_module_file);
  });
}

}  // namespace tu::run
