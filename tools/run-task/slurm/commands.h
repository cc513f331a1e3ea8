// Slurm's own programs: what to ask them for, and what their answers mean.
#pragma once

#include <map>

#include "process/launch.h"
#include "slurm/order.h"

namespace tu::run {

bool inside_allocation();
// The CPUs of the allocation, on all its nodes.
int64_t allocated_cpus();
// The sum of a list such as "16(x2),8".
int64_t parse_cpus_per_node(std::string_view list);

// The command by which a node carries out an order: as a batch job, or as a step's rank.
Strings runner_command(std::string_view role, const std::string& orders_path);

// What a task asks of sbatch, apart from its name. Tasks for which this is the same can share an array.
Strings job_options(const Task& task);
// A job that runs the order at `index` as a step. Its own record is of no interest.
Job step_job(const Job& job, const std::string& orders_path, size_t index, bool whole_job);
// How a step or a job ended, where the messages in its stderr say that Slurm ended it.
std::optional<Record> step_ending(std::string_view messages);

size_t largest_array();

struct Queued {
  std::string state;
  std::string comment;
};
// This user's jobs, recently ended ones too, by "12" or "12_3". Nothing if Slurm cannot be reached.
std::optional<std::map<std::string, Queued>> read_queue();
// The states of those that the accounting knows, if there is any.
std::map<std::string, std::string> read_accounts(const Strings& job_ids);
void cancel_jobs(const Strings& job_ids);

enum class Refusal { final, passing, limit };
Refusal classify_refusal(std::string_view message);

}  // namespace tu::run
