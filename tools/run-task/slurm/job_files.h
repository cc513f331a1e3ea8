// What the driver decides about files in other modes, a job must decide for itself.
#pragma once

#include "slurm/orders.h"

namespace tu::run {

// Whether the order's prerequisites have left all as it was when its task last succeeded.
bool is_up_to_date(const Order& order, const Settings& settings);

// A run's jobs count their uses of temp files in a ledger beside its `stop_file`, and the last user deletes each.
// Opening one closes those of earlier runs, which know nothing of the readers that this run adds.
void open_temp_ledger(const std::string& stop_file);
// `outcome` is the job's own.
void release_temps(const Order& order, const Orders& orders, const Outcome& outcome);

}  // namespace tu::run
