// What a run does about the Slurm jobs that earlier runs have submitted on its log.
#pragma once

#include "cli/planned.h"
#include "slurm/journal.h"

namespace tu::run {

// This is for a run that submits no jobs. It throws a system error if one of our tasks has a job that is alive, and
// returns whether one has a job that ended with no record.
bool refuse_beside_jobs(const Options& options, SlurmClient& slurm, const History::IsOurs& is_ours);
// Does the same, and writes the missing records. The caller must hold a lock on the log, so that no driver of the jobs
// is at work.
void settle_jobs(const Options& options, SlurmClient& slurm, Log& log, const History::IsOurs& is_ours);

// For a run that takes the jobs up, notes that their tasks are not done.
void note_live_jobs(const std::list<Job>& jobs, History& history);
// Once the subgraphs that are up to date have joined: throws a data error for a job whose task has changed since.
void refuse_changed_jobs(const std::list<Job>& jobs, const TaskGraph& graph, const Settings& settings);

// Once there is a plan: cancels the waiting jobs whose basis has changed, so that they are submitted again.
// Returns whether there were any, and throws a data error if such a job has started.
bool cancel_outdated_jobs(Journal& journal, Planned& planned);

}  // namespace tu::run
