// Works out the CPUs and GPUs that a task is given, and the variables that select those GPUs.
#pragma once

#include "model/attempt.h"

namespace tu::run {

// Says which variable selects GPUs. Under ROCR_VISIBLE_DEVICES, CUDA's and HIP's variables count from 0 within its
// list.
enum class GpuFilter { cuda, rocr, level_zero };

// Holds GPUs under the names by which a task selects them.
struct GpuNames {
  Strings names;
  GpuFilter filter = GpuFilter::cuda;
  bool in_pci_order = false;
};

// Returns nothing if no variable restricts the GPUs.
std::optional<GpuNames> inherited_gpus();
// Returns the variables that make a task see only these GPUs.
StringMap gpu_variables(const GpuNames& gpus);
// Returns whether Slurm has dealt a step's GPUs out among its ranks, each of which then numbers its own from 0.
bool gpus_are_dealt_to_ranks();
// Where Slurm hides the GPUs of other jobs and steps, each job numbers its own from 0. This undoes that, if it can.
Strings names_on_the_node(Strings names);

struct Binding {
  std::vector<int> cpus;
  size_t threads = 0;  // This is set where the task has CPUs of its own, but is not bound to them.
  std::optional<GpuNames> gpus;
  StringMap lease_variables;  // These tell a nested run-task where to lease.
};

// Follows --cpu-list and --gpu-list. Throws a usage error for a CPU or GPU that this process has not inherited.
Binding listed_binding(const Settings& settings);

// Returns what Slurm has given this process.
Binding inherited_binding(const Resources& wanted);

}  // namespace tu::run
