#include "slurm/variables.h"

#include <unistd.h>

#include <algorithm>

namespace tu::run {
namespace {

// Each list follows the manuals of Slurm 22.05 and 24.11. Its names lack their prefix.

// Only options start with SBATCH_ or SRUN_, so any that is not listed is withheld.
constexpr std::string_view kSbatchPolicy =
    "ACCOUNT PARTITION QOS RESERVATION WCKEY CLUSTERS CLUSTER_CONSTRAINT CONSTRAINT BATCH EXCLUSIVE "
    "TIMELIMIT MEM_PER_CPU MEM_PER_GPU MEM_PER_NODE GRES GRES_FLAGS SIGNAL "
    "HINT THREADS_PER_CORE CORE_SPEC THREAD_SPEC MEM_BIND CPU_FREQ_REQ GPU_FREQ POWER "
    "NETWORK REQ_SWITCH WAIT4SWITCH WAIT_ALL_NODES DELAY_BOOT BURST_BUFFER CONTAINER CONTAINER_ID ACCTG_FREQ PROFILE";
constexpr std::string_view kSrunPolicy = "CONTAINER CONTAINER_ID";

// Slurm also describes a job with the prefix SLURM_, so for that prefix the lists name the variables to withhold.
constexpr std::string_view kShapeOfAStep =
    "NNODES JOB_NUM_NODES NTASKS NPROCS NTASKS_PER_NODE NTASKS_PER_SOCKET NTASKS_PER_CORE NTASKS_PER_GPU "
    "NTASKS_PER_TRES NCORES_PER_SOCKET NSOCKETS_PER_NODE DISTRIBUTION DIST_PLANESIZE HOSTFILE ARBITRARY_NODELIST "
    "MEM_PER_CPU MEM_PER_NODE MEM_PER_GPU CPUS_PER_TASK CPUS_PER_GPU TRES_PER_TASK TIMELIMIT "
    "GRES STEP_GRES GPUS GPUS_PER_NODE GPUS_PER_SOCKET GPUS_PER_TASK GPU_BIND TRES_BIND "
    "CPU_BIND CPU_BIND_LIST CPU_BIND_TYPE CPU_BIND_VERBOSE EXACT EXCLUSIVE OVERLAP OVERCOMMIT";
constexpr std::string_view kBehaviourOfACall =
    "STDINMODE STDOUTMODE STDERRMODE OPEN_MODE LABELIO UNBUFFEREDIO DEBUG REMOTE_CWD WORKING_DIR SRUN_MULTI "
    "BCAST BCAST_EXCLUDE COMPRESS SEND_LIBS EXTERNAL_LAUNCHER IMMEDIATE DEPENDENCY WAIT EXIT_ERROR EXIT_IMMEDIATE";
// A worker takes all that the job has of its node, and these variables have already decided how much that is.
constexpr std::string_view kChoiceOfThreads = "HINT THREADS_PER_CORE";

bool is_in(std::string_view list, std::string_view name) { return std::ranges::count(split(list, ' '), name) > 0; }

}  // namespace

bool may_inherit(SlurmCall call, std::string_view variable) {
  const std::string_view prefix = variable.substr(0, variable.find('_') + 1);
  const std::string_view name = variable.substr(prefix.size());
  if (prefix == "SBATCH_") return call != SlurmCall::sbatch || is_in(kSbatchPolicy, name);
  if (prefix == "SRUN_") return is_in(kSrunPolicy, name);
  if (prefix != "SLURM_") return variable != "SLURMD_DEBUG";
  if (call == SlurmCall::worker && is_in(kChoiceOfThreads, name)) return false;
  return !is_in(kShapeOfAStep, name) && !is_in(kBehaviourOfACall, name);
}

Strings variables_to_withhold(SlurmCall call) {
  Strings names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = split(*entry, '=').front();
    if (!may_inherit(call, name)) names.emplace_back(name);
  }
  return names;
}

}  // namespace tu::run
