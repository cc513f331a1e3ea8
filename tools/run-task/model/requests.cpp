#include "model/requests.h"

#include <algorithm>

#include "text/units.h"

namespace tu::run {

void set_request(Resources& resources, std::string_view option, const std::string& value) {
  if (option == "--cpus") resources.cpus = static_cast<int>(parse_integer(value, 1, kMostCpus));
  if (option == "--gpus") resources.gpus = static_cast<int>(parse_integer(value, 0, kMostGpus));
  if (option == "--gpu-mem") resources.gpu_mem = parse_size(value, Bare::refused);
  if (option == "--mem") resources.mem = parse_size(value, Bare::refused);
  if (option == "--time") resources.time = parse_duration(value, Bare::refused);
  if (option == "--mem-limit") resources.mem_limit = parse_size(value, Bare::refused);
  if (option == "--timeout") resources.timeout = parse_duration(value, Bare::allowed);
}

void fit_cpus(Task& task, std::optional<int> most) {
  const auto uses_them = [](const std::string& word) { return mentions(word, {"{cpus}"}); };
  if (most && task.resources.cpus > most && std::ranges::any_of(task.cmd.words, uses_them)) task.resources.cpus = most;
}

}  // namespace tu::run
