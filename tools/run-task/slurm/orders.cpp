#include "slurm/orders.h"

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
  return absolute_path(log + (needs_slash ? "/.slurm" : ".slurm"));
}

}  // namespace tu::run
