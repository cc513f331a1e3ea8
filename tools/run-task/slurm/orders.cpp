#include "slurm/orders.h"

#include <filesystem>

namespace tu::run {

void write_orders(const std::string& path, const Orders& orders) { store(path, orders); }

Orders parse_orders(std::string_view bytes) {
  constexpr std::string_view kVersion1 = "taskutils orders 1\n";
  return bytes.starts_with(kVersion1) ? parse_version_1_orders(bytes.substr(kVersion1.size()))
                                      : parse_stored<Orders>(bytes);
}

Orders read_orders(const std::string& path) {
  const std::string bytes = read_rest(open_file(path, O_RDONLY).get(), path);
  try {
    return parse_orders(bytes);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

std::string state_directory(const std::string& log) {
  if (log == "-" || (log.starts_with("/dev/") && !log.starts_with("/dev/shm/")))
    return absolute_path(".run-task.slurm");
  const bool needs_slash = !log.ends_with('/') && is_directory(log);
  std::string own = absolute_path(log + (needs_slash ? "/.slurm" : ".slurm"));
  std::error_code error;
  if (is_directory(own) || !std::filesystem::is_symlink(log, error)) return own;
  const std::string targets = std::filesystem::canonical(log, error).native() + ".slurm";
  return !error && is_directory(targets) ? targets : own;
}

}  // namespace tu::run
