#include "slurm/allocation.h"

#include <algorithm>

#include "host/slurm_query.h"
#include "process/helper.h"
#include "sys/environment.h"
#include "text/units.h"

namespace tu::run {

bool inside_allocation() { return !env_or("SLURM_JOB_ID").empty(); }

// Returns pairs of a number of CPUs, and how many nodes in a row have that number.
static std::vector<std::pair<int64_t, int64_t>> node_groups(std::string_view list) {
  const auto count = [](std::string_view text) {
    return std::clamp<int64_t>(to_integer(text).value_or(0), 0, INT32_MAX / 2);
  };
  std::vector<std::pair<int64_t, int64_t>> groups;
  for (const std::string_view part : split(list, ',')) {
    const size_t times = part.find("(x");
    const int64_t nodes = times == std::string_view::npos ? 1 : count(part.substr(times + 2, part.size() - times - 3));
    groups.emplace_back(count(part.substr(0, times)), nodes);
  }
  return groups;
}

int64_t parse_cpus_per_node(std::string_view list) {
  int64_t total = 0;
  for (const auto& [cpus, nodes] : node_groups(list)) total = capped_sum(total, cpus * nodes);
  return total;
}

int64_t allocated_cpus() {
  const int64_t total = parse_cpus_per_node(env_or("SLURM_JOB_CPUS_PER_NODE"));
  if (total <= 0)
    throw Error(ErrorKind::system,
                "SLURM_JOB_ID is set, but SLURM_JOB_CPUS_PER_NODE does not give the job's CPUs; run this under sbatch "
                "or salloc, or unset SLURM_JOB_ID to submit jobs");
  return total;
}

// Counts the hosts in a list such as "n[1-4,7],rack[1-2]gpu[01-04],login".
static size_t count_hosts(std::string_view list) {
  constexpr int64_t kMostHosts = 1'000'000;
  int64_t total = 0;
  int64_t of_this_name = 1;
  for (size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',') total += std::exchange(of_this_name, 1);
    if (list[at] != '[') continue;
    const size_t end = std::min(list.find(']', at), list.size());
    int64_t numbers = 0;
    for (const std::string_view range : split(list.substr(at + 1, end - at - 1), ',')) {
      const auto ends = split(range, '-');
      numbers += std::clamp<int64_t>(to_integer(ends.back()).value_or(0) - to_integer(ends.front()).value_or(0), 0,
                                     kMostHosts) +
                 1;
    }
    of_this_name = std::min(of_this_name * std::min(numbers, kMostHosts), kMostHosts);
    at = end;
  }
  return static_cast<size_t>(std::min(total + of_this_name, kMostHosts));
}

// Counts the GPUs in a list such as "gpu:a100:2(IDX:0,3),gpu:v100:1(IDX:4),scratch(CNT:10)".
static int64_t count_gpus(std::string_view list) {
  int64_t total = 0;
  for (const std::string_view entry : split(list, ',')) {
    if (entry.starts_with("gpu:")) total += to_integer(split(split(entry, '(').front(), ':').back()).value_or(0);
  }
  return total;
}

std::vector<int64_t> parse_gpus_by_node(std::string_view details, std::string_view job_id) {
  std::vector<int64_t> gpus;
  bool is_our_job = false;
  for (const std::string_view line : split(details, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    if (line.starts_with("JobId=")) is_our_job = words.front() == sformat("JobId={}", job_id);
    if (!is_our_job || !words.front().starts_with("Nodes=") || !words.back().starts_with("GRES=")) continue;
    gpus.insert(gpus.end(), count_hosts(words.front().substr(6)), count_gpus(words.back().substr(5)));
  }
  return gpus;
}

std::vector<AllocatedNode> allocated_nodes() {
  std::vector<AllocatedNode> nodes;
  for (const auto& [cpus, count] : node_groups(env_or("SLURM_JOB_CPUS_PER_NODE")))
    nodes.insert(nodes.end(), count, {cpus});
  const std::string job = env_or("SLURM_JOB_ID");
  try {
    const auto gpus =
        parse_gpus_by_node(capture(slurm_query("", {"scontrol", "--details", "show", "job", job})).out, job);
    if (gpus.size() != nodes.size() || std::ranges::count(gpus, 0) == std::ssize(gpus)) return nodes;
    const std::string hosts =
        capture(slurm_query("", {"scontrol", "show", "hostnames", env_or("SLURM_JOB_NODELIST")})).out;
    const std::vector<std::string_view> names = split(trim(hosts), '\n');
    for (size_t node = 0; node < nodes.size() && names.size() == nodes.size(); ++node)
      nodes[node] = {nodes[node].cpus, gpus[node], std::string(names[node])};
  } catch (const LaunchError&) {
    // A step that names no GPUs gets those that the job asked for on each node.
  }
  return nodes;
}

}  // namespace tu::run
