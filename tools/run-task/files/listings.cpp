#include "files/listings.h"

#include <algorithm>

#include "fingerprint/directory_walk.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

bool belongs_to_the_log(std::string_view name, const std::string& log) {
  const std::string own(log.empty() ? "" : base_name(normal_path(log)));
  return !own.empty() && is_one_of(name, {own, own + ".slurm", '.' + own + ".live", '.' + own + ".cache"});
}

Strings names_listed(const std::string& directory, const std::string& log) {
  Strings names = try_list_directory(directory);
  const std::string own(log.empty() ? "" : base_name(normal_path(log)));
  // NFS gives a name of the last kind to a file that has been deleted while it is open.
  std::erase_if(names, [&](const std::string& name) {
    return is_one_of(name, {kPythonCache, kSetAsideDirectory, ".run-task.slurm"}) ||
           (mentions(name, {own}) && belongs_to_the_log(name, log)) || name.starts_with(".nfs0");
  });
  return names;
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
    return !is_a_module_file(name) && !path_exists(sformat("{}/{}/__init__.py", directory, name));
  });
}

}  // namespace tu::run
