// Carries a cancelling signal to a task that runs as a Slurm step, through a file that the step's ranks look for.
//
// srun answers SIGTERM, SIGHUP and SIGQUIT by killing its step at once, which would leave the task no time to save its
// work. scancel signals the step's processes one by one, so some would get the signal again from their rank.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>

#include "error/error.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "text/units.h"

namespace tu::run {

// A step writes its id to this file as it starts. `stem` is how the names of its order's files begin.
inline std::string step_id_file(const std::string& stem) { return stem + ".step-id"; }

// Returns false if the step has not started, or the file cannot be written.
inline bool signal_step(const std::string& stem, int signal) try {
  if (!path_exists(step_id_file(stem))) return false;
  replace_file(stem + ".signal", std::to_string(signal));
  return true;
} catch (const Error&) {
  return false;
}

inline std::optional<int64_t> signal_for_step(const std::string& stem) {
  return to_integer(try_read_file(stem + ".signal").value_or(""));
}

inline void forget_signal_for_step(const std::string& stem) { unlink((stem + ".signal").c_str()); }

}  // namespace tu::run
