// The locks on a log that keep two processes from resuming the same work.
#pragma once

#include <optional>

#include "host/log.h"

namespace tu::run {

// The result is held for the length of a run. Plain runs may share a log; one that resumes must have it `alone`,
// and then also waits for the supervisors of a killed driver to finish their records.
Fd lock_log(const std::string& log_path, Log& log, bool alone);

// For one command that resumes: waits until no other of that name and rank is at work on the log.
Fd lock_name(const std::string& log_path, const std::string& name);

// For an attempt that makes `output`. Nothing while another is making it. A task and the run-task inside it may have
// one output, so attempts exclude each other only under the same `parent`.
std::optional<Fd> try_lock_output(const std::string& log_path, const std::string& output, const std::string& parent);

}  // namespace tu::run
