#include "supervisor/binding.h"

#include <algorithm>

#include "base/environment.h"
#include "base/fd.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "probe_client.h"
#include "site.h"

namespace tu::run {
namespace {

// The drivers stop at the first entry that is no device, such as -1.
Strings device_names(std::string_view list) {
  Strings names;
  for (const std::string_view entry : split(list, ',')) {
    const std::string name(trim(entry));
    if (name.empty() || name[0] == '-' || is_one_of(name, {"NoDevFiles", "none", "void"})) break;
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

std::string counting_from_zero(size_t count) {
  Strings numbers;
  for (size_t i = 0; i < count; ++i) numbers.push_back(std::to_string(i));
  return join(numbers, ",");
}

void set_thread_counts(size_t cpus, Environment& environment) {
  // RUN_TASK_THREADS lists those that an enclosing run-task set, which are not the user's choice.
  const std::string outer = env_or("RUN_TASK_THREADS");
  const auto ours = split(outer, ',');
  Strings set;
  for (const char* name :
       {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "NUMEXPR_NUM_THREADS"}) {
    const auto value = environment.get(name);
    if (value && std::find(ours.begin(), ours.end(), sformat("{}={}", name, *value)) == ours.end()) continue;
    environment.set(name, std::to_string(cpus));
    set.push_back(sformat("{}={}", name, cpus));
  }
  environment.set("RUN_TASK_THREADS", join(set, ","));
}

// On AMD, ROCR_VISIBLE_DEVICES filters first and the others index into what is left, so only one layer may choose.
void set_gpu_variables(const GpuPool& gpus, Environment& environment) {
  const std::string chosen = join(gpus.names, ",");
  const std::string upper_layer = gpus.by_rocr ? counting_from_zero(gpus.names.size()) : chosen;
  if (gpus.by_rocr || gpus.names.empty()) environment.set("ROCR_VISIBLE_DEVICES", chosen);
  environment.set("CUDA_VISIBLE_DEVICES", upper_layer);
  environment.set("GPU_DEVICE_ORDINAL", upper_layer);
  if (environment.get("HIP_VISIBLE_DEVICES")) environment.set("HIP_VISIBLE_DEVICES", upper_layer);
  if (gpus.in_pci_order) environment.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

void set_compss_variables(const Binding& binding, const std::string& hosts, Environment& environment) {
  Strings cpus;
  for (const int cpu : binding.cpus) cpus.push_back(std::to_string(cpu));
  for (const auto& [name, list] : {std::pair("COMPSS_BINDED_CPUS", cpus),
                                   {"COMPSS_BINDED_GPUS", binding.gpus ? binding.gpus->names : Strings()}}) {
    if (list.empty()) {
      environment.unset(name);
    } else {
      environment.set(name, join(list, ","));
    }
  }
  environment.set("COMPSS_NUM_NODES", std::to_string(split(hosts, ',').size()));
  environment.set("COMPSS_HOSTNAMES", hosts);
  const std::string threads = environment.get("OMP_NUM_THREADS").value_or("1");
  environment.set("OMP_NUM_THREADS", threads);
  environment.set("COMPSS_NUM_THREADS", threads);
}

}  // namespace

std::optional<GpuPool> inherited_gpus() {
  auto upper_layer = env("HIP_VISIBLE_DEVICES");
  if (!upper_layer) upper_layer = env("CUDA_VISIBLE_DEVICES");
  if (const auto rocr = env("ROCR_VISIBLE_DEVICES"); rocr && rocr != upper_layer) {
    Strings names = device_names(*rocr);
    if (!upper_layer || *upper_layer == counting_from_zero(names.size())) return GpuPool{std::move(names), true};
  }
  if (!upper_layer) return std::nullopt;
  return GpuPool{device_names(*upper_layer)};
}

Binding listed_binding(const Settings& settings) {
  Binding binding{settings.cpu_list};
  if (!binding.cpus.empty()) {
    const std::vector<int> allowed = allowed_cpus();
    std::vector<int> outside;
    std::ranges::set_difference(binding.cpus, allowed, std::back_inserter(outside));
    if (!outside.empty()) {
      throw usage_error(
          sformat("--cpu-list: CPU {} is not available; allowed: {}", format_ranges(outside), format_ranges(allowed)));
    }
  }
  if (settings.gpu_list) {
    const auto pool = inherited_gpus();
    for (const std::string& name : *settings.gpu_list) {
      if (!pool || std::ranges::count(pool->names, name) > 0) continue;
      throw usage_error(sformat("--gpu-list: GPU {} is not among those inherited; allowed: {}", quote(name),
                                pool->names.empty() ? "none" : join(pool->names, ",")));
    }
    binding.gpus = GpuPool{*settings.gpu_list, pool && pool->by_rocr};
  }
  return binding;
}

Binding inherited_binding(const Resources& wanted) {
  Binding binding{allowed_cpus(), static_cast<size_t>(wanted.cpus.value_or(1))};
  // Slurm may round up to whole cores; far more than that means that the cluster does not bind.
  if (binding.cpus.size() > 4 * binding.threads) binding.cpus.clear();
  if (wanted.gpus > 0) binding.gpus = inherited_gpus();
  return binding;
}

Environment task_environment(const Job& job, const Settings& settings, const Record& record, const Binding& binding) {
  Environment environment;
  for (const auto& [name, value] : job.task.env) environment.set(name, value);
  environment.set("RUN_TASK_NAME", record.name);
  environment.set("RUN_TASK_ID", record.id);
  environment.set("RUN_TASK_RUN", record.run);
  environment.set("RUN_TASK_ATTEMPT", std::to_string(job.attempt));
  environment.set("RUN_TASK_EVENTS", events_path(record.id));
  if (!job.task.cwd.empty()) {
    environment.set("PWD", absolute_path(job.task.cwd));
    const std::string log = env_or("RUN_TASK_LOG", "-");
    if (log != "-" && lookup(job.task.env, "RUN_TASK_LOG") == nullptr)
      environment.set("RUN_TASK_LOG", absolute_path(log));
  }
  if (const size_t threads = binding.threads > 0 ? binding.threads : binding.cpus.size())
    set_thread_counts(threads, environment);
  if (binding.gpus) set_gpu_variables(*binding.gpus, environment);
  if (settings.compss)
    set_compss_variables(binding, settings.hosts.empty() ? host_name() : settings.hosts, environment);
  for (const auto& [name, value] : binding.lease_variables) environment.set(name, value);
  return environment;
}

}  // namespace tu::run
