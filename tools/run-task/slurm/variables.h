// Slurm's programs read variables as options. This decides which of those that we inherit may reach our calls: the ones
// that state the user's or the site's policy, such as an account or a partition. The others would give each task the
// shape of the allocation, send its output elsewhere, or change what the call does.
#pragma once

#include "text/text.h"

namespace tu::run {

// An srun inside a job of ours is none of these, since its variables are those that our own sbatch has set.
enum class SlurmCall { sbatch, step, worker };

bool may_inherit(SlurmCall call, std::string_view variable);
// The variables of our environment that the call must not get.
Strings variables_to_withhold(SlurmCall call);

}  // namespace tu::run
