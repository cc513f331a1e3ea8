// Cancels a task that runs as a Slurm step. srun answers SIGTERM, SIGHUP and SIGQUIT by killing its step at once, which
// would leave the task no time to save its work. So the signal goes to the step through scancel, and not to its srun.
#pragma once

#include <string>

namespace tu::run {

// Returns false if there is no step to signal, because the command is no srun or its step has not started.
// The caller reaps the scancel, and kills the srun if the step has not ended in time.
bool signal_step(const std::string& step_id_file, int signal);

}  // namespace tu::run
