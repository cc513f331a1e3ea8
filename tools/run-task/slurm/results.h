// Reads and writes the files that a job or a step leaves, and works out from them how it ended. The files of one order
// share a stem. A rank's records are "left" until they have been logged.
//
//   STEM.claim       whoever makes it decides the order's fate, so that it cannot run twice
//   STEM.N.claim     likewise, for the Nth time that Slurm has requeued its job
//   STEM.RANK.jsonl  a rank's records, until they have been logged
//   STEM.cancelled   --cancel has named it, so its end stops only its dependants
//   STEM.basis       the files that its job found as it started
//   STEM.step-id     the id of its step, once that has started
//   STEM.signal      the signal by which its step is to cancel itself
//   STEM.ended       its job has ended in a way that only Slurm can explain
//   STEM.result      its records have been logged
#pragma once

#include "model/policy.h"
#include "slurm/orders.h"

namespace tu::run {

std::string stem_of(const std::string& orders_path, size_t index);
// Returns true for the first caller only.
bool claim_order(const std::string& stem);
void mark_cancelled(const std::string& stem);
bool is_marked_cancelled(const std::string& stem);
// A rank calls this as it starts, to note its step's id. Returns false if the order has been withdrawn, and must not
// run.
bool announce_step(const std::string& orders_path, const std::string& stem, const std::string& step_id);
// Makes sure that a step which has not started never will. Returns the step's id if it has started.
std::string withdraw_step(const std::string& stem);
// Call this once the step's orders have been removed.
void forget_step(const std::string& stem);

// With Skip::running_too, the jobs that are running end themselves too.
void stop_run(const std::string& stop_file, Skip skip = Skip::everything);
bool must_cancel_running(const std::string& stop_file);
bool is_stopped(const std::string& stop_file);

// A running job has no record yet, so a second submission compares the task's files with this.
void write_start_basis(const std::string& stem, const Attempt& attempt, const Settings& settings);
std::optional<Basis> read_start_basis(const std::string& stem);

void write_result(const std::string& stem, const Outcome& outcome);
std::optional<Outcome> read_result(const std::string& stem);

std::vector<Record> read_left_records(const std::string& stem, const Attempt& attempt);
void remove_left_records(const std::string& stem, const Attempt& attempt);
void replace_left_records(const std::string& stem, const Attempt& attempt, const std::vector<Record>& records);
// Returns the latest attempt in `records`, given an earlier `attempt` at the same task.
Attempt last_attempt(const std::vector<Record>& records, Attempt attempt);
// A requeued job calls this to make `attempt` the last that was begun. Returns whether that attempt had ended by
// itself. If Slurm cut it short, its records are removed.
bool take_up_after_requeue(const std::string& stem, Attempt& attempt);
// Whoever starts a task of several ranks clears its outputs, since no rank knows when the others begin.
void clear_for_ranks(const Attempt& attempt, const Settings& settings);

// Returns the records that a step left, with the true reason if Slurm ended the step or never ran it.
std::vector<Record> step_records(const std::string& stem, const Attempt& attempt, const Settings& settings,
                                 const Outcome& srun);

// The last attempt in `records` ended as its worst rank did. The status is unknown if ranks are missing and none
// failed.
Outcome outcome_of(const std::vector<Record>& records, const Attempt& first);
// Returns how a step or a job ended, if the messages on its stderr say that Slurm ended it.
std::optional<Record> ending_in_messages(std::string_view messages);
// Gives `ending` to the last attempt's records that only saw a signal, or adds a record if none has failed.
void apply_slurm_ending(std::vector<Record>& records, const Attempt& first, const Settings& settings,
                        const Record& ending, bool has_started);

}  // namespace tu::run
