#include "slurm/steps.h"

#include <unistd.h>

#include "base/format.h"
#include "base/ids.h"
#include "base/paths.h"
#include "base/text.h"
#include "slurm/commands.h"

namespace tu::run {

Steps::Steps(const std::string& log_path, Log& log, const Settings& settings, bool resuming)
    : log_(log),
      settings_(settings),
      directory_(state_directory(log_path == "-" || log_path.starts_with("/dev/") ? ".run-task" : log_path)),
      prefix_(random_id()) {
  make_directories(directory_);
  for (const std::string& name : resuming ? list_directory(directory_) : Strings()) {
    if (!name.ends_with(".step")) continue;
    const std::string path = sformat("{}/{}", directory_, name);
    const Job job = read_orders(path).orders.at(0).job;
    if (const std::string problem = append_all(log, read_left_records(stem_of(path, 0), job)); !problem.empty())
      throw Error(ErrorKind::system, problem);
    remove_left_records(stem_of(path, 0), job);
    unlink(path.c_str());
  }
}

Steps::~Steps() { rmdir(directory_.c_str()); }

std::string Steps::orders_path(size_t ticket) const { return sformat("{}/{}-{}.step", directory_, prefix_, ticket); }

Job Steps::begin(size_t ticket, Job job) {
  Job srun = step_job(job, orders_path(ticket), 0, false);
  make_directories(directory_);  // another driver that shares it removes it when it is empty
  write_orders(orders_path(ticket), {.settings = settings_, .orders = {{std::move(job)}}});
  return srun;
}

std::pair<Job, Outcome> Steps::end(size_t ticket, const Outcome& srun) {
  const std::string path = orders_path(ticket);
  Job job = read_orders(path).orders.at(0).job;
  const std::vector<Record> records = step_records(stem_of(path, 0), job, settings_, srun);
  Outcome outcome = outcome_of(records, job);
  outcome.log_error = append_all(log_, records);
  remove_left_records(stem_of(path, 0), job);
  unlink(path.c_str());
  return {std::move(job), std::move(outcome)};
}

std::vector<Record> step_records(const std::string& stem, const Job& job, const Settings& settings,
                                 const Outcome& srun) {
  std::vector<Record> records = read_left_records(stem, job);
  const Outcome seen = outcome_of(records, job);
  if (seen.status != Status::unknown && seen.status != Status::cancelled && seen.signal != SIGKILL &&
      seen.signal != SIGTERM)
    return records;
  std::optional<Record> ending = step_ending(srun.stderr_tail);
  if (srun.status == Status::cancelled && (!ending || ending->status == Status::cancelled))
    ending.emplace().set_outcome(Status::cancelled, "cancelled", srun.reason);
  if (!ending && seen.status == Status::unknown) {
    const std::string_view said = split(srun.stderr_tail, '\n').back();
    ending.emplace().set_outcome(Status::failed, "slurm",
                                 sformat("its step left no record: {}", said.empty() ? srun.reason : said));
  }
  if (ending) blame(records, job, settings, *ending);
  return records;
}

}  // namespace tu::run
