// Carries out one order on the node where Slurm has started it. Each returns the exit status for Slurm to see.
#pragma once

#include "engine/executor.h"

namespace tu::run {

// A batch job, with its retries. `index` is its place in its array, if it is in one.
int run_job(const std::string& orders_path, size_t index, const MakeExecutor& make_executor);
// Runs one rank of a step, and leaves its record for whoever started the step.
int run_rank(const std::string& orders_path, size_t index, const MakeExecutor& make_executor);

}  // namespace tu::run
