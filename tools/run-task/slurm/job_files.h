// The decisions about a task's files that a job makes for itself, and that the driver makes in other modes.
#pragma once

#include "resume/output_map.h"
#include "slurm/orders.h"

namespace tu::run {

// Returns whether the task is still up to date, now that its prerequisites have ended.
bool is_up_to_date(const Order& order, const Settings& settings);

// A run's jobs count their uses of temp files in a ledger beside its `stop_file`, and the last user deletes each file.
// Opening a ledger removes those of earlier runs, which do not know of the readers that this run adds.
void open_temp_ledger(const std::string& log_path, const std::string& stop_file);
// Counts the job's use of its temp files, and deletes any that have no further user. `outcome` is the job's own.
void release_temps(const Order& order, const Orders& orders, const Outcome& outcome);

// The driver stores the graph once for all its observed jobs. Each job then fails its own attempt, in `records`, if the
// attempt used an output of a task on which it does not depend. check_edges() returns whether it changed a record.
void store_output_map(const std::string& stop_file, const OutputMap& graph);
bool check_edges(const std::string& stop_file, const Attempt& attempt, std::vector<Record>& records);

}  // namespace tu::run
