// Says where this process runs: its host, its Slurm job, its MPI rank, and the run and task around it.
#pragma once

#include <optional>
#include <string>

#include "text/units.h"

namespace tu::run {

// Returns the name that uname(1) gives.
std::string machine_name();
// Returns Slurm's name for the node, or else the machine's name.
const std::string& host_name();
// Returns the first address that is not loopback, or an empty string.
const std::string& host_address();
// This id is new each time the machine starts.
const std::string& boot_id();

// This is true under srun, but not in a batch script or in salloc's shell.
bool in_slurm_step();
// The id is written as sacct writes it: 12, 12_3 or 12.0. It is empty outside Slurm.
std::string slurm_id();
std::optional<int> mpi_rank();
// Returns how many ranks the launcher put on this node, or 1 if that is unknown.
int local_ranks();

// If this process is one of several ranks, returns when its launcher started on this node, since the epoch.
std::optional<Micros> start_of_the_ranks();

// Returns the inherited run's id, or else an id on which the ranks of a launch agree, or else a new id.
std::string run_id();
std::string parent_id();
// Returns -1 for a group that began outside this PID namespace, since that has no number here and cannot be rejoined.
int own_process_group();

}  // namespace tu::run
