// --status and --cancel, which look at runs that other processes are making.
#pragma once

#include "cli/options.h"
#include "engine/tally.h"
#include "slurm/client.h"

namespace tu::run {

void show_status(const std::string& log_path, bool json, SlurmClient& slurm);
void show_leases(bool json);
// Cancels the tasks whose names match, or with no `pattern` all of them. Returns when they have ended and been
// recorded.
Tally cancel_run(const std::string& log_path, SlurmClient& slurm, const std::string& pattern = "");

}  // namespace tu::run
