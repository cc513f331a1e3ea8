// Each mode joins a source to an executor. The tests give them other executors, and another Slurm.
#pragma once

#include "cli/options.h"
#include "cli/status.h"
#include "executors/executors.h"
#include "make/recipes.h"

namespace tu::run {

// Returns the exit status, unless the command's fatal signal is raised again.
int run_single(SingleCommand command, const MakeExecutor& here);
Task named_and_expanded(Task task);
// For one command with --resume, --touch or --dry-run: does all but run it. Returns kMustRun if that is left to do.
int judge_single(const Options& options);
constexpr int kMustRun = 100;
// A task stream or a list.
Tally run_graph(Options options, const MakeExecutor& here, SlurmClient& slurm);
Tally run_map(Options options, const MakeExecutor& here);

}  // namespace tu::run
