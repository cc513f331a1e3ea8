#include "live/files.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "sys/fd.h"
#include "sys/paths.h"

namespace tu::run {

std::string live_directory(const std::string& log_path) {
  if (log_path.ends_with('/') || is_directory(log_path)) return log_path + "/.live";
  // Every name of the log must lead to one place.
  std::error_code error;
  const std::string target = std::filesystem::canonical(log_path, error);
  const std::string& file = error ? log_path : target;
  const size_t name = file.rfind('/') + 1;
  return sformat("{}.{}.live", file.substr(0, name), file.substr(name));
}

RunIdentity RunIdentity::ours() {
  utsname system{};
  uname(&system);
  const std::string boot = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return {.machine = system.nodename, .boot = std::string(trim(boot)), .pid = getpid()};
}

}  // namespace tu::run
