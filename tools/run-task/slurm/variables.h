// Decides which inherited variables may reach Slurm's programs, which read them as options. Variables that state the
// user's or the site's policy, such as an account or a partition, pass. The others would give each task the shape of
// the allocation, send its output elsewhere, or change what the call does.
#pragma once

#include "text/text.h"

namespace tu::run {

// An srun inside one of our jobs needs no filter, because our own sbatch has set its variables.
enum class SlurmCall { sbatch, step, worker };

bool may_inherit(SlurmCall call, std::string_view variable);
// Returns the variables of our environment that the call must not get.
Strings variables_to_withhold(SlurmCall call);

}  // namespace tu::run
