#include "slurm/on_node.h"

#include <unistd.h>

#include "base/environment.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "driver/skip_records.h"
#include "driver/slots.h"
#include "site.h"
#include "slurm/commands.h"
#include "slurm/steps.h"

namespace tu::run {
namespace {

Settings settings_here(Settings settings) {
  settings.process_group = own_process_group();
  settings.stdout_to_stderr = settings.erase_progress = false;
  settings.bound_by_slurm = true;
  return settings;
}

Outcome run_one(Slots& slots, const Job& job) {
  slots.start(0, job);
  for (;;) {
    for (Slots::Ended& ended : slots.wait({}, -1)) return std::move(ended.outcome);
  }
}

// Slurm counts a job that it has purged as a success, so only a prerequisite's own result will do.
std::optional<Record> reason_to_skip(const Orders& orders, const Order& order) {
  for (const Prerequisite& before : order.prerequisites) {
    const Status status = status_named(try_read_file(before.stem + ".result").value_or(""));
    if (status == Status::ok || (before.on_failure == OnFailure::ignore && status != Status::skipped)) continue;
    if (before.on_failure == OnFailure::stop && status != Status::skipped)
      try_open(orders.stop_file, O_WRONLY | O_CREAT);
    return dependant_record(order.job, orders.settings, before.name);
  }
  if (!try_open(orders.stop_file, O_RDONLY)) return std::nullopt;
  return stopped_record(order.job, orders.settings);
}

// Attempts that fail by themselves are repeated here; a larger request takes a new job, and so a driver.
// Returns whether Slurm may have ended the last one.
bool run_attempts(const Orders& orders, const std::string& path, size_t index, std::vector<Record>& records) {
  const std::string stem = stem_of(path, index);
  Job job = orders.orders[index].job;
  const bool as_step = job.task.resources.ranks > 1;
  const Settings settings = settings_here(orders.settings);
  Log log = Log::open(as_step ? "/dev/null" : stem + ".0.jsonl");
  Slots slots(settings, log);
  for (;;) {
    if (as_step) {
      Job srun = step_job(job, path, index, true);
      srun.task.env = {{"RUN_TASK_STEP_ATTEMPT", std::to_string(job.attempt)}};
      records = step_records(stem, job, settings, run_one(slots, srun));
    } else {
      run_one(slots, job);
      records = read_left_records(stem, job);
    }
    const Outcome outcome = outcome_of(records, job);
    const bool by_own_limit = outcome.status == Status::timeout || outcome.status == Status::oom;
    if (outcome.status == Status::ok) return false;
    if (slots.cancellation() != 0 || !is_failure(outcome.status) || (outcome.signal == SIGKILL && !by_own_limit))
      return true;
    if (try_open(orders.stop_file, O_RDONLY) || !prepare_retry(job, outcome.status, settings.retry_grow)) return false;
  }
}

}  // namespace

int run_rank(const Orders& orders, const std::string& stem, Job job) {
  Settings settings = settings_here(orders.settings);
  if (job.task.resources.nodes > 1 || job.task.resources.ranks > 1) {
    const Captured hosts = settings.compss
                               ? capture({.argv = {"scontrol", "show", "hostnames", env_or("SLURM_STEP_NODELIST")}})
                               : Captured{};
    settings.hosts = replace_all(trim(hosts.out), "\n", ",");
  }
  job.attempt = static_cast<int>(env_integer("RUN_TASK_STEP_ATTEMPT").value_or(job.attempt));
  unsetenv("RUN_TASK_STEP_ATTEMPT");
  Log log = Log::open(sformat("{}.{}.jsonl", stem, env_integer("SLURM_PROCID").value_or(0)));
  Slots slots(settings, log);
  const Outcome outcome = run_one(slots, job);
  // A failure makes srun end the other ranks. A lone rank's is in its record, and needs no message from srun.
  return outcome.status != Status::ok && job.task.resources.ranks > 1 ? 1 : 0;
}

int run_job(const Orders& orders, const std::string& path, size_t index) {
  const Order& order = orders.orders.at(index);
  const std::string stem = stem_of(path, index);
  if (!claim(stem)) throw data_error(quote(order.job.task.name) + " has been run or given up already");
  std::vector<Record> records;
  if (const auto skipped = reason_to_skip(orders, order)) {
    records = {*skipped};
  } else if (run_attempts(orders, path, index, records)) {
    // Only afterwards can Slurm say why, so the records wait for a driver.
    replace_file(stem + ".ended", "");
    return 1;
  }
  const Status status = outcome_of(records, order.job).status;
  if (is_failure(status) && order.job.task.on_failure == OnFailure::stop)
    try_open(orders.stop_file, O_WRONLY | O_CREAT);
  Log log = Log::open(orders.log);
  if (const std::string problem = append_all(log, records); !problem.empty()) throw Error(ErrorKind::system, problem);
  replace_file(stem + ".result", status_name(status));
  remove_left_records(stem, order.job);
  return status == Status::ok ? 0 : 1;
}

}  // namespace tu::run
