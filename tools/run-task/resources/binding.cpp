#include "resources/binding.h"

#include <algorithm>

#include "sys/environment.h"
#include "sys/paths.h"

namespace tu::run {

// The drivers stop at the first entry that is no device, such as -1.
static Strings device_names(std::string_view list) {
  Strings names;
  for (const std::string_view entry : split(list, ',')) {
    const std::string name(trim(entry));
    if (name.empty() || name[0] == '-' || is_one_of(name, {"NoDevFiles", "none", "void"})) break;
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

static std::string counting_from_zero(size_t count) {
  Strings numbers;
  for (size_t i = 0; i < count; ++i) numbers.push_back(std::to_string(i));
  return join(numbers, ",");
}

// Returns the `names` at the indexes, up to the first index that is out of range.
static Strings picked(const Strings& names, const Strings& indexes) {
  Strings chosen;
  for (const std::string& index : indexes) {
    const int64_t place = to_integer(index).value_or(INT32_MAX);
    if (place >= std::ssize(names)) break;
    chosen.push_back(names[place]);
  }
  return chosen;
}

std::optional<GpuNames> inherited_gpus() {
  const auto cuda = env("CUDA_VISIBLE_DEVICES");
  const bool is_nvidia = path_exists("/dev/nvidiactl");
  if (cuda && is_nvidia) return GpuNames{device_names(*cuda)};
  const bool is_amd = !is_nvidia && path_exists("/sys/class/kfd");
  auto upper_layer = env("HIP_VISIBLE_DEVICES");
  if (!upper_layer) upper_layer = cuda;
  if (!upper_layer && is_amd) upper_layer = env("GPU_DEVICE_ORDINAL");
  if (const auto rocr = env("ROCR_VISIBLE_DEVICES")) {
    const Strings names = device_names(*rocr);
    // Slurm sets every vendor's variable to the same list, and does not mean them to stack.
    if (!upper_layer || (upper_layer == rocr && is_amd)) return GpuNames{names, GpuFilter::rocr};
    const Strings left = picked(names, device_names(*upper_layer));
    if (upper_layer != rocr && (is_amd || !left.empty())) return GpuNames{left, GpuFilter::rocr};
  }
  if (upper_layer) return GpuNames{device_names(*upper_layer)};
  // An empty mask hides nothing.
  const std::string mask = env_or("ZE_AFFINITY_MASK");
  return mask.empty() ? std::nullopt : std::optional(GpuNames{device_names(mask), GpuFilter::level_zero});
}

StringMap gpu_variables(const GpuNames& gpus) {
  constexpr const char* kNoSuchDevice = "9999";
  const std::string chosen = join(gpus.names, ",");
  if (gpus.filter == GpuFilter::level_zero && !chosen.empty()) return {{"ZE_AFFINITY_MASK", chosen}};
  const std::string upper_layer = gpus.filter == GpuFilter::rocr ? counting_from_zero(gpus.names.size()) : chosen;
  StringMap variables{{"CUDA_VISIBLE_DEVICES", upper_layer}, {"GPU_DEVICE_ORDINAL", upper_layer}};
  if (gpus.filter == GpuFilter::rocr || chosen.empty()) variables.emplace_back("ROCR_VISIBLE_DEVICES", chosen);
  if (chosen.empty()) variables.emplace_back("ZE_AFFINITY_MASK", kNoSuchDevice);
  const bool slurm_set_both = env("ZE_AFFINITY_MASK") && env("ZE_AFFINITY_MASK") == env("CUDA_VISIBLE_DEVICES");
  if (!chosen.empty() && slurm_set_both) variables.emplace_back("ZE_AFFINITY_MASK", chosen);
  if (gpus.in_pci_order) variables.emplace_back("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  return variables;
}

// Slurm 23.11 replaced the GPU variables with the TRES variables.
bool gpus_are_dealt_to_ranks() {
  const bool is_bound = env("SLURM_GPUS_PER_TASK") || env("SLURM_GPU_BIND") ||
                        mentions(env_or("SLURM_TRES_PER_TASK") + env_or("SLURM_TRES_BIND"), {"gpu"});
  return is_bound && env_integer("SLURM_STEP_NUM_TASKS") != 1;
}

Strings names_on_the_node(Strings names) {
  const auto visible = inherited_gpus();
  const Strings own = device_names(env_or("SLURM_STEP_GPUS", env_or("SLURM_JOB_GPUS")));
  if (!visible || join(visible->names, ",") != counting_from_zero(own.size())) return names;
  if (gpus_are_dealt_to_ranks() && env("SLURM_STEP_ID")) return names;
  for (std::string& name : names) {
    const auto place = std::ranges::find(visible->names, name);
    if (place != visible->names.end()) name = own[static_cast<size_t>(place - visible->names.begin())];
  }
  return names;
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
    binding.gpus = GpuNames{*settings.gpu_list, pool ? pool->filter : GpuFilter::cuda};
  }
  return binding;
}

Binding inherited_binding(const Resources& wanted) {
  Binding binding{allowed_cpus(), static_cast<size_t>(wanted.cpus.value_or(1))};
  // Slurm may round up to whole cores; far more than that means that the cluster does not bind.
  if (binding.cpus.size() > 4 * binding.threads) binding.cpus.clear();
  if (wanted.gpu_count() > 0) binding.gpus = inherited_gpus();
  return binding;
}

}  // namespace tu::run
