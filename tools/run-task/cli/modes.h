// Each mode joins a source to an executor. The tests give them other executors, and another Slurm.
#pragma once

#include "cli/options.h"
#include "cli/status.h"
#include "executors/executors.h"
#include "host/log_locks.h"
#include "make/recipes.h"

namespace tu::run {

// Returns the exit status, unless the command's fatal signal is raised again. `first` is what judge_single() has
// made of the command, if it was asked. `lock` is held until the record has been written.
int run_single(SingleCommand command, const MakeExecutor& here, std::optional<Attempt> first = {},
               std::optional<LogLock> lock = {});
Task named_and_expanded(Task task);
// Whether the log must be read before one command runs.
bool needs_judging(const Options& options);
// Does everything for such a command except run it. If it must run, this returns kMustRun, and writes the first attempt
// to the descriptor that kAnswerVariable names.
int judge_single(const Options& options, SlurmClient& slurm);
constexpr int kMustRun = 100;
constexpr const char* kAnswerVariable = "RUN_TASK_ANSWER_FD";

// run_graph() runs a task stream or a list.
Tally run_graph(const Options& options, const MakeExecutor& here, SlurmClient& slurm);
Tally run_map(const Options& options, const MakeExecutor& here);

// Whoever reads the tasks that were to be printed may not see our exit status, so the stream itself must fail.
void end_stream_in_failure(std::string_view problem);

}  // namespace tu::run
