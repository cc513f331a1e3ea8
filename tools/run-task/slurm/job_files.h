// What the driver decides about files in other modes, a job must decide for itself.
#pragma once

#include "resume/output_map.h"
#include "slurm/orders.h"

namespace tu::run {

// Whether the order's prerequisites have left all as it was when its task last succeeded.
bool is_up_to_date(const Order& order, const Settings& settings);

// A run's jobs count their uses of temp files in a ledger beside its `stop_file`, and the last user deletes each.
// Opening one closes those of earlier runs, which know nothing of the readers that this run adds.
void open_temp_ledger(const std::string& log_path, const std::string& stop_file);
// `outcome` is the job's own.
void release_temps(const Order& order, const Orders& orders, const Outcome& outcome);

// The driver stores the graph once for all its observed jobs. Each job then fails its own attempt, among its `records`,
// if that used an output of a task on which it does not depend. check_edges() returns whether it has changed a record.
void store_output_map(const std::string& stop_file, const OutputMap& graph);
bool check_edges(const std::string& stop_file, const Attempt& attempt, std::vector<Record>& records);

}  // namespace tu::run
