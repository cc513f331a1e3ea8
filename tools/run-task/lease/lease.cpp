#include "lease/lease.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/environment.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/program.h"
#include "probe_client.h"
#include "site.h"

namespace tu::run {
namespace {

// Where a nested run-task leases each kind. "none" where the enclosing lease has no GPUs to share.
constexpr const char* kCpuShare = "RUN_TASK_CPU_SHARE";
constexpr const char* kGpuShare = "RUN_TASK_GPU_SHARE";

// Two jobs on a node may each call their GPU 0, and so may two ranks to which Slurm has dealt out GPUs.
std::string gpu_prefix() {
  const std::string job = env_or("SLURM_JOB_ID");
  const bool per_rank = env("SLURM_GPUS_PER_TASK") || env("SLURM_GPU_BIND");
  return job.empty() ? "gpu-"
                     : sformat("job{}-{}gpu-", job, per_rank ? sformat("rank{}-", env_or("SLURM_LOCALID")) : "");
}

std::string directory_for(const char* share) {
  std::string nested = env_or(share);
  if (nested.empty()) return lock_directory();
  claim_private_directory(nested);
  return nested;
}

template <class Item>
std::vector<Item> at_positions(const std::vector<Item>& items, const std::vector<size_t>& positions) {
  std::vector<Item> picked;
  picked.reserve(positions.size());
  for (const size_t position : positions) picked.push_back(items[position]);
  return picked;
}

template <class Item>
Strings lock_names(const std::string& prefix, const std::vector<Item>& items) {
  Strings names;
  for (const Item& item : items) names.push_back(sformat("{}{}", prefix, item));
  return names;
}

}  // namespace

std::string lock_directory() {
  // Not TMPDIR, which differs between one shell and the next.
  std::string path =
      absolute_path(env_or("RUN_TASK_LOCKS", sformat("{}/taskutils-locks-{}",
                                                     access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp", geteuid())));
  claim_private_directory(path);
  return path;
}

std::vector<int> cpu_pool(const Settings& settings) {
  return settings.cpu_list.empty() ? allowed_cpus() : settings.cpu_list;
}

GpuPool gpu_pool(const Settings& settings) {
  if (auto given = settings.gpu_list ? listed_binding(settings).gpus : inherited_gpus()) return std::move(*given);
  const Topology& machine = machine_topology(true);
  GpuPool pool{{}, machine.amd, !machine.amd};
  for (const Topology::Gpu& gpu : machine.gpus) pool.names.push_back(gpu.name);
  return pool;
}

void check_fits(const Resources& wanted, const Settings& settings) {
  if (const auto cpus = static_cast<size_t>(wanted.cpus.value_or(0)); cpus > 0 && cpus > cpu_pool(settings).size()) {
    throw data_error(
        sformat("{} can never be had; allowed: {}", counted(cpus, "CPU"), format_ranges(cpu_pool(settings))));
  }
  const auto gpus = static_cast<size_t>(wanted.gpus.value_or(0));
  if (gpus == 0) return;
  if (env_or(kGpuShare) == "none")
    throw data_error("the enclosing task leased CPUs but no GPU, so it has none to share; give it --gpus");
  if (const Strings names = gpu_pool(settings).names; gpus > names.size()) {
    const bool listed = settings.gpu_list || inherited_gpus();
    throw data_error(
        sformat("{} can never be had; {}: {}{}", counted(gpus, "GPU"), listed ? "allowed" : "found",
                names.empty() ? "none" : join(names, ","),
                listed ? "" : " (by nvidia-smi and AMD's driver; CUDA_VISIBLE_DEVICES or --gpu-list can name them)"));
  }
}

bool Lease::acquire(const Resources& wanted, const Settings& settings, const std::string& id, Inbox& inbox,
                    Binding& binding) {
  const auto gpu_count = static_cast<size_t>(wanted.gpus.value_or(0));
  const auto cpu_count = static_cast<size_t>(wanted.cpus.value_or(0));
  if (wanted.gpus == 0) binding.gpus = GpuPool();
  if (gpu_count == 0 && cpu_count == 0) return true;
  check_fits(wanted, settings);
  raise_descriptor_limit();
  std::optional<Clock::time_point> deadline;
  if (settings.lease_timeout) deadline = Clock::now() + *settings.lease_timeout;
  bool told = false;
  const auto tell = [&](bool for_gpus, size_t each, size_t pool) {
    if (std::exchange(told, true)) return;
    const char* what = for_gpus ? "GPU" : "CPU";
    if (static_cast<size_t>(local_ranks()) * each > pool) {
      cli::warn(sformat("{} ranks on this node share {}, so some wait for others to end", local_ranks(),
                        counted(pool, what)));
    } else if (settings.verbose) {
      cli::say("waiting for " + counted(each, what));
    }
  };

  const std::vector<int> cpus = cpu_pool(settings);
  GpuPool gpus = gpu_count > 0 ? gpu_pool(settings) : GpuPool();
  const bool has_choice =
      (cpu_count > 0 && cpu_count < cpus.size()) || (gpu_count > 1 && gpu_count < gpus.names.size());
  const Topology topology = has_choice ? machine_topology(gpu_count > 0) : Topology();
  nested_directory_ = sformat("{}/in-{}", lock_directory(), id);
  std::optional<std::vector<size_t>> gpus_taken;
  std::optional<std::vector<size_t>> cpus_taken;
  const auto take_gpus = [&](std::optional<Clock::time_point> until) {
    const auto choose = [&](const std::vector<size_t>& free) {
      return at_positions(free, choose_gpus(topology, at_positions(gpus.names, free), gpu_count));
    };
    return gpu_count == 0 ||
           (gpus_taken = gpus_.acquire(directory_for(kGpuShare), lock_names(gpu_prefix(), gpus.names), gpu_count,
                                       choose, inbox, until, [&] { tell(true, gpu_count, gpus.names.size()); }));
  };
  const auto take_cpus = [&](std::optional<Clock::time_point> until) {
    std::vector<int> near;
    for (const size_t gpu : gpus_taken.value_or(std::vector<size_t>()))
      near.push_back(topology.node_of_gpu(gpus.names[gpu]));
    const auto choose = [&](const std::vector<size_t>& free) {
      std::vector<size_t> positions;
      for (const int cpu : choose_cpus(topology, at_positions(cpus, free), cpu_count, near)) {
        positions.push_back(static_cast<size_t>(std::ranges::lower_bound(cpus, cpu) - cpus.begin()));
      }
      return positions;
    };
    return cpu_count == 0 ||
           (cpus_taken = cpus_.acquire(directory_for(kCpuShare), lock_names("cpu-", cpus), cpu_count, choose, inbox,
                                       until, [&] { tell(false, cpu_count, cpus.size()); }));
  };
  for (int misses = 0;; ++misses) {
    const bool patient = gpu_count == 0 || misses == 2;
    if (!take_gpus(deadline)) return false;
    if (take_cpus(patient ? deadline : Clock::now())) break;
    gpus_.release();
    if (patient || !take_cpus(deadline)) return false;
    if (take_gpus(Clock::now())) break;
    cpus_.release();
  }

  if (gpus_taken) binding.gpus = GpuPool{at_positions(gpus.names, *gpus_taken), gpus.by_rocr, gpus.in_pci_order};
  binding.lease_variables.emplace_back(kGpuShare, gpus_taken ? nested_directory_ : "none");
  if (cpus_taken) {
    binding.cpus = at_positions(cpus, *cpus_taken);
    binding.lease_variables.emplace_back(kCpuShare, nested_directory_);
  }
  return true;
}

std::vector<int> Lease::descriptors() const {
  std::vector<int> fds;
  for (const LockSet* set : {&gpus_, &cpus_}) {
    for (const Fd& file : set->held()) fds.push_back(file.get());
  }
  return fds;
}

Lease::~Lease() {
  std::error_code ignored;
  if (!nested_directory_.empty()) std::filesystem::remove_all(nested_directory_, ignored);
}

}  // namespace tu::run
