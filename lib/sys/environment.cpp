#include "sys/environment.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sys/fd.h"
#include "sys/paths.h"
#include "text/text.h"
#include "text/units.h"

namespace tu {
namespace {

// The least limit from this process's memory cgroup up to the root, in either cgroup version.
int64_t cgroup_memory_limit() {
  int64_t limit = INT64_MAX;
  const std::string groups = try_read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3 || !(fields[1].empty() || fields[1] == "memory")) continue;
    for (std::string_view group = fields[2];; group = group.substr(0, group.rfind('/'))) {
      const auto text =
          try_read_file(fields[1].empty() ? sformat("/sys/fs/cgroup{}/memory.max", group)
                                          : sformat("/sys/fs/cgroup/memory{}/memory.limit_in_bytes", group));
      if (text) limit = std::min(limit, to_integer(trim(*text)).value_or(limit));
      if (group.find('/') == std::string_view::npos) break;
    }
  }
  return limit;
}

}  // namespace

std::optional<std::string> env(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

std::string env_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::optional<int64_t> env_integer(const char* name) { return to_integer(env_or(name)); }

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) throw os_error("cannot read the CPU mask");
  const auto count = static_cast<size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  std::vector<int> cpus;
  for (size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

int64_t usable_memory() {
  const int64_t limit = std::min<int64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_memory_limit());
  int64_t job_mib = env_integer("SLURM_MEM_PER_NODE").value_or(0);
  if (job_mib <= 0) {
    job_mib = env_integer("SLURM_MEM_PER_CPU").value_or(0) * env_integer("SLURM_CPUS_ON_NODE").value_or(0);
  }
  return job_mib > 0 && job_mib < limit / kMiB ? job_mib * kMiB : limit;
}

std::string installed_path(const std::string& relative) {
  const std::filesystem::path directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const bool is_helper = directory.string().ends_with("/libexec/taskutils");
  return (is_helper ? directory.parent_path() : directory).parent_path() / relative;
}

void claim_private_directory(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) {
    make_directories(path, 0700);
    if (lstat(path.c_str(), &info) != 0) throw os_error(path);
  }
  // Whoever owns a link can turn it elsewhere, so the link and its target must both be ours.
  const bool own_entry = info.st_uid == geteuid();
  if (S_ISLNK(info.st_mode) && stat(path.c_str(), &info) != 0) throw os_error(path);
  if (!S_ISDIR(info.st_mode)) throw os_error(path, ENOTDIR);
  if (!own_entry || info.st_uid != geteuid()) {
    throw Error(ErrorKind::system, path + ": another user owns this directory; name one of your own");
  }
  if ((info.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw Error(ErrorKind::system, path + ": other users can write this directory; chmod go-w it, or name another");
  }
}

bool is_live_terminal(int fd) { return isatty(fd) != 0 && env_or("TERM") != "dumb"; }

bool wants_colour(int fd) { return is_live_terminal(fd) && env_or("NO_COLOR").empty(); }

size_t terminal_columns(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  return static_cast<size_t>(std::clamp<int64_t>(env_integer("COLUMNS").value_or(0), 0, 1000));
}

}  // namespace tu
