// Where this process runs: its host, its Slurm job, its MPI rank, and the run and task around it.
#pragma once

#include <optional>
#include <string>

#include "text/units.h"

namespace tu::run {

// As uname(1) gives it.
std::string machine_name();
// Slurm's name for the node, or else the machine's.
const std::string& host_name();
// The first address that is not loopback; empty if there is none.
const std::string& host_address();
// An id that is new each time the machine starts.
const std::string& boot_id();

// Under srun: not in a batch script, nor in salloc's shell.
bool in_slurm_step();
// As sacct writes it: 12, 12_3 or 12.0. Empty outside Slurm.
std::string slurm_id();
std::optional<int> mpi_rank();
// How many ranks the launcher put on this node; 1 if unknown.
int local_ranks();

// If this process is one of several ranks: when its launcher started on this node, since the epoch.
std::optional<Micros> start_of_the_ranks();

// The inherited run; else one that the ranks of a launch agree on; else a new one.
std::string run_id();
std::string parent_id();
// -1 for a group that began outside this PID namespace, which has no number here and cannot be rejoined.
int own_process_group();

}  // namespace tu::run
