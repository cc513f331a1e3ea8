// Keeps two processes from doing the same work on one log. Each exclusion is made twice: with a lock, which ends with
// its holder, and with a claim, which also holds where the file system's locks do not.
#pragma once

#include <functional>
#include <optional>

#include "host/claim.h"
#include "host/log.h"

namespace tu::run {

// The claim is given up first, since whoever gets the lock may conclude that the claim's holder has died.
struct LogLock {
  Fd file;
  Claim claim;
};

// The result is held for the length of a run. Plain runs may share a log. A run that resumes must have the log `alone`,
// and then also waits for the supervisors of a killed driver to finish their records.
LogLock lock_log(const std::string& log_path, Log& log, bool alone);

// A single command that resumes waits here until no other command of its name and rank is at work on the log.
LogLock lock_name(const std::string& log_path, const std::string& name);

// Describes an output that an attempt is about to make. A task and the run-task inside it may have the same output, so
// attempts exclude each other only under the same `parent`.
struct WantedOutput {
  std::string task;
  std::string path;  // This is spelled as the user wrote it.
  std::string place;
  std::string parent;
};
// Waits while another attempt is making the output. `pause` returns true to give up.
LogLock lock_output(const std::string& log_path, const WantedOutput& output, const std::function<bool(Micros)>& pause);

// Returns the owners of all the claims beside the log.
std::vector<Owner> claimants(const std::string& log_path);

}  // namespace tu::run
