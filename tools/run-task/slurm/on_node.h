// Carries out one order on the node where Slurm has started it. Both functions return the exit status for Slurm.
#pragma once

#include "engine/executor.h"

namespace tu::run {

// Runs a batch job, with its retries. `index` is the job's place in its array, if it has one.
int run_job(const std::string& orders_path, size_t index, const MakeExecutor& make_executor);
// Runs one rank of a step, and leaves its record for whoever started the step.
int run_rank(const std::string& orders_path, size_t index, const MakeExecutor& make_executor);

}  // namespace tu::run
