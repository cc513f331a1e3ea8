// The CPUs and GPUs that a task is given.
#pragma once

#include "model/attempt.h"

namespace tu::run {

// Which variable selects GPUs. Under ROCR_VISIBLE_DEVICES, CUDA's and HIP's count from 0 within what that leaves.
enum class GpuFilter { cuda, rocr, level_zero };

// GPUs, under the names by which a task selects them.
struct GpuNames {
  Strings names;
  GpuFilter filter = GpuFilter::cuda;
  bool in_pci_order = false;
};

// Nothing where no variable restricts the GPUs.
std::optional<GpuNames> inherited_gpus();
// The variables that make a task see just these.
StringMap gpu_variables(const GpuNames& gpus);
// Slurm has dealt a step's GPUs out among its ranks, and each rank numbers its own from 0.
bool gpus_are_dealt_to_ranks();
// Where Slurm hides the GPUs of other jobs and steps, each numbers its own from 0. This undoes that, if it can.
Strings names_on_the_node(Strings names);

struct Binding {
  std::vector<int> cpus;
  size_t threads = 0;  // where it has CPUs of its own, yet is not bound to them
  std::optional<GpuNames> gpus;
  StringMap lease_variables;  // tell a nested run-task where to lease
};

// From --cpu-list and --gpu-list. Throws a usage error for anything outside what was inherited.
Binding listed_binding(const Settings& settings);

// What Slurm has given this process.
Binding inherited_binding(const Resources& wanted);

}  // namespace tu::run
