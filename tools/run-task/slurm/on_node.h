// Carries out one order on the node where Slurm has started it. Each returns the exit status for Slurm to see.
#pragma once

#include "slurm/order.h"

namespace tu::run {

// A batch job: order `index` of the file at `path`, with its retries.
int run_job(const Orders& orders, const std::string& path, size_t index);
// One rank of a step. Its record is left beside `stem`.
int run_rank(const Orders& orders, const std::string& stem, Job job);

}  // namespace tu::run
