#include "slurm/on_node.h"

#include <algorithm>
#include <filesystem>

#include "host/identity.h"
#include "process/helper.h"
#include "slurm/job_files.h"
#include "slurm/requests.h"
#include "slurm/results.h"
#include "sys/environment.h"

namespace tu::run {

static Settings settings_here(Settings settings) {
  settings.process_group = own_process_group();
  settings.stdout_to_stderr = false;
  settings.erase_progress = false;
  settings.in_graph = true;
  settings.bound_by_slurm = true;
  return settings;
}

namespace {

class OneTask : public Roster {
 public:
  explicit OneTask(const Task& task) : task_(task) {}
  size_t known() const override { return 1; }
  std::string name_of(size_t /*task*/) const override { return task_.name; }

 private:
  const Task& task_;
};

}  // namespace

// Shows it beside `watched_log`, unless that is empty.
static Outcome run_one(Executor& executor, const Attempt& attempt, const std::string& watched_log) {
  const OneTask roster(attempt.task);
  Board board(
      watched_log, roster, [&executor] { return executor.activities(); }, false);
  executor.start(0, attempt);
  board.set_state(0, kStarted);
  for (;;) {
    board.tend();
    for (Report& report : executor.wait({}, board.milliseconds_to_wait())) return std::move(report.outcome);
    if (executor.take_news()) board.note_news();
  }
}

// Slurm counts a job that it has purged as a success, so only a prerequisite's own result will do.
static std::optional<Record> reason_to_skip(const Orders& orders, const Order& order) {
  for (const Prerequisite& before : order.prerequisites) {
    const Status status = read_result(before.stem).value_or(Outcome()).status;
    const bool was_cancelled = status != Status::ok && is_marked_cancelled(before.stem);
    const Skip skip = was_cancelled ? Skip::dependants : skipped_after(status, before.on_failure);
    if (skip == Skip::everything) stop_run(orders.stop_file);
    if (skip != Skip::nothing) return dependant_record(order.attempt(), orders.settings, before.name);
  }
  if (!is_stopped(orders.stop_file)) return std::nullopt;
  return stopped_record(order.attempt(), orders.settings);
}

static bool slurm_may_have_ended(const Outcome& outcome, int cancellation) {
  if (outcome.status == Status::ok) return false;
  const bool by_own_limit = outcome.status == Status::timeout || outcome.status == Status::oom;
  return cancellation != 0 || !is_failure(outcome.status) || (outcome.signal == SIGKILL && !by_own_limit);
}

// The kernel's limit is the job's own, so a retry needs a new job.
static bool needs_a_larger_job(const std::vector<Record>& records, const Attempt& attempt, const Decision& decision) {
  return decision.retry && std::ranges::any_of(records, [&attempt](const Record& record) {
           return record.attempt == attempt.number && record.status == Status::oom && record.oom_kills;
         });
}

static int log_result(const Orders& orders, const std::string& stem, const std::vector<Record>& records,
                      const Outcome& outcome) {
  Log::open(orders.log).append_or_throw(records);
  write_result(stem, outcome);
  return outcome.status == Status::ok ? 0 : 1;
}

// Attempts that fail by themselves are repeated here; a larger request of Slurm takes a new job, and so a driver.
int run_job(const std::string& orders_path, size_t index, const MakeExecutor& make_executor) {
  const Orders orders = read_orders(orders_path);
  if (orders.orders.size() == 1) index = 0;  // the variable may be an enclosing array's
  const std::string stem = stem_of(orders_path, index);
  Attempt attempt = orders.orders.at(index).attempt();
  const int64_t restarts = env_integer("SLURM_RESTART_COUNT").value_or(0);
  const bool may_run = claim(stem) || (restarts > 0 && !read_result(stem) && claim(sformat("{}.{}", stem, restarts)));
  if (!may_run) throw data_error(quote(attempt.task.name) + " has been run or given up already");
  bool has_ended = restarts > 0 && take_up_after_requeue(stem, attempt);
  if (const auto skipped = reason_to_skip(orders, orders.orders[index])) {
    return log_result(orders, stem, {*skipped}, {Status::skipped});
  }

  if (restarts == 0 && is_up_to_date(orders.orders[index], orders.settings)) {
    write_result(stem, {.status = Status::ok, .up_to_date = true});
    release_temps(orders.orders[index], orders.stop_file);
    return 0;
  }

  const bool as_step = needs_srun(attempt.task);
  Settings settings = settings_here(orders.settings);
  std::error_code ignored;
  if (std::filesystem::is_regular_file("/proc/self/fd/2", ignored))
    settings.output_file = std::filesystem::read_symlink("/proc/self/fd/2", ignored);
  Log left = Log::open(as_step ? "/dev/null" : stem + ".0.jsonl");
  const Settings untagged = for_srun(settings);
  const std::unique_ptr<Executor> executor = make_executor(as_step ? untagged : settings, left, nullptr);
  for (;;) {
    const Attempt to_run = as_step ? srun_in_job(attempt, orders_path, index) : attempt;
    const Outcome seen =
        std::exchange(has_ended, false) ? Outcome() : run_one(*executor, to_run, as_step ? "" : settings.watched_log);
    std::vector<Record> records =
        as_step ? step_records(stem, attempt, settings, seen) : read_left_records(stem, attempt);
    const Outcome outcome = outcome_of(records, attempt);
    const Decision decision = after_attempt(attempt, outcome.status, settings.retry_grow);
    if (slurm_may_have_ended(outcome, executor->cancellation()) || needs_a_larger_job(records, attempt, decision)) {
      // Only afterwards can Slurm say why, and only a driver can submit, so the records wait for one.
      replace_file(stem + ".ended", "");
      return 1;
    }
    if (decision.retry && !is_stopped(orders.stop_file)) {
      attempt = *decision.retry;
      continue;
    }
    if (restarts > 0) records.back().warnings.push_back("Slurm requeued its job " + counted(restarts, "time"));
    if (decision.retry) records.push_back(stopped_record(*decision.retry, settings));
    if (decision.skip == Skip::everything) stop_run(orders.stop_file);
    const int status = log_result(orders, stem, records, outcome);
    remove_left_records(stem, attempt);
    if (outcome.status == Status::ok) release_temps(orders.orders[index], orders.stop_file);
    return status;
  }
}

int run_rank(const std::string& orders_path, size_t index, const MakeExecutor& make_executor) {
  const Orders orders = read_orders(orders_path);
  Attempt attempt = orders.orders.at(index).attempt();
  attempt.number = static_cast<int>(env_integer("RUN_TASK_STEP_ATTEMPT").value_or(attempt.number));
  unsetenv("RUN_TASK_STEP_ATTEMPT");
  const bool has_peers = attempt.task.resources.ranks > 1;
  Settings settings = settings_here(orders.settings);
  if (has_peers && settings.compss) {
    const Captured hosts = capture({.argv = {"scontrol", "show", "hostnames", env_or("SLURM_STEP_NODELIST")}});
    settings.hosts = replace_all(trim(hosts.out), "\n", ",");
  }
  Log left = Log::open(sformat("{}.{}.jsonl", stem_of(orders_path, index), env_integer("SLURM_PROCID").value_or(0)));
  const Outcome outcome =
      run_one(*make_executor(settings, left, nullptr), attempt, mpi_rank() > 0 ? "" : settings.watched_log);
  // A failure makes srun end the other ranks. A lone rank's is in its record, and needs no message from srun.
  return outcome.status != Status::ok && has_peers ? 1 : 0;
}

}  // namespace tu::run
