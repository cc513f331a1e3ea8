#include "observer/scope.h"

#include <sys/stat.h>
#include <unistd.h>

#include "files/named_files.h"
#include "fingerprint/log_places.h"
#include "observer/path_walk.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// Adds the file itself and, if it is a link, the file to which it leads.
void add_both_ends(const std::string& place, std::unordered_set<std::string>& paths) {
  static const std::string ours = absolute_path("");
  std::string path = from_cwd(ours, place);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  const std::string entry = walk_path(path, false).path;
  paths.insert(entry);
  if (!text_of_link(entry).empty()) paths.insert(walk_path(entry, true).path);
}

// Does for an absolute path what normal_path() does, which is too slow to run for every call of a task.
std::string without_dots(std::string_view path) {
  std::string normal;
  normal.reserve(path.size());
  for (const std::string_view name : split(path, '/')) {
    if (name == "..") {
      normal.resize(normal.empty() ? 0 : normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      normal.append(1, '/').append(name);
    }
  }
  return normal;
}

// Users keep data under /var and /run too, so there the owner decides. Services have accounts below 1000.
bool is_a_services_file(const std::string& path) {
  constexpr uid_t kFirstUser = 1000;
  if (!path.starts_with("/var/") && !path.starts_with("/run/")) return false;
  struct stat info {};
  return lstat(path.c_str(), &info) == 0 && info.st_uid < kFirstUser && info.st_uid != geteuid();
}

}  // namespace

Scope::Scope(const ObserverSetup& setup)
    : directory_(walk_path(from_cwd(absolute_path(""), setup.task.cwd), true).path), views_(setup.views) {
  for (const std::string& place : setup.inputs) add_both_ends(place, inputs_);
  for (const File& output : with_redirections(setup.task, outputs_of(setup.task)))
    add_both_ends(output.place, outputs_);
  const std::string& log = setup.log;
  for (const std::string& place : setup.own_files) add_both_ends(place, own_files_);
  if (log.empty()) return;
  const std::string real_log = walk_path(absolute_path(log), true).path;
  for (const std::string& place : {log, log + ".slurm", real_log + ".slurm", live_directory(log), cache_directory(log)})
    add_both_ends(place, own_files_);
}

std::string Scope::recorded(std::string_view path) const {
  if (path == directory_) return ".";
  return std::string(is_inside(path, directory_) ? path.substr(directory_ == "/" ? 1 : directory_.size() + 1) : path);
}

std::string Scope::unstaged(std::string path) const {
  for (const auto& [view, real] : views_) {
    if (is_at_or_under(path, view)) return path.replace(0, view.size(), real);
  }
  return path;
}

bool Scope::is_surely_a_system_file(const std::string& spelled) const {
  // These lead to a process's own descriptors and directories.
  if (spelled.starts_with("/dev/fd/") ||
      (spelled.starts_with("/proc/") && mentions(spelled, {"/fd/", "/cwd", "/root"})))
    return false;
  if (!run::is_a_system_file(spelled)) return false;
  // Compilers ask thousands of times for paths such as /usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/stdio.h.
  return is_a_system_file(mentions(spelled, {"/.", "//"}) ? without_dots(spelled) : spelled);
}

bool Scope::is_a_system_file(const std::string& path) const {
  if (directory_ != "/" && is_at_or_under(path, directory_)) return false;
  return run::is_a_system_file(path + '/') || is_a_services_file(path);
}

bool Scope::holds(const Paths& paths, std::string_view path) {
  while (!paths.empty() && !path.empty() && !paths.contains(std::string(path))) path = directory_above(path);
  return !paths.empty() && !path.empty();
}

bool Scope::is_declared(std::string_view path) const { return holds(inputs_, path) || is_an_output(path); }

bool Scope::is_an_output(std::string_view path) const { return holds(outputs_, path); }

bool Scope::is_run_tasks(std::string_view path) const {
  return holds(own_files_, path) || mentions(path, {kSetAsideDirectory});
}

}  // namespace tu::run
