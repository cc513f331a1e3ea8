#include "slurm/on_node.h"

#include <algorithm>
#include <filesystem>

#include "engine/engine.h"
#include "engine/single_source.h"
#include "host/identity.h"
#include "host/signals.h"
#include "host/step_signal.h"
#include "process/helper.h"
#include "resume/examiner.h"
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

// The engine gets no log, because its records would repeat the job's or the step's. The live status goes beside
// `watched_log`.
static void run_here(Attempt attempt, Executor& executor, const std::string& watched_log, double retry_grow,
                     Run::OnAttemptEnd on_attempt_end, Run::MayRetry may_retry, bool has_its_own_stderr) {
  SingleSource source(std::move(attempt));
  const Settings settings{.retry_grow = retry_grow, .watched_log = watched_log};
  Log nowhere = Log::open("/dev/null");
  run_to_the_end({.source = source,
                  .executor = executor,
                  .settings = settings,
                  .log = nowhere,
                  .on_attempt_end = std::move(on_attempt_end),
                  .is_on_a_node = true,
                  .may_retry = std::move(may_retry),
                  .warns_of_patterns = has_its_own_stderr});
}

// Slurm counts a job that it has purged as a success, so only a prerequisite's own result will do.
static std::optional<Record> reason_to_skip(const Orders& orders, const Order& order) {
  for (const Prerequisite& before : order.prerequisites) {
    const Status status = read_result(before.stem).value_or(Outcome()).status;
    const bool was_cancelled = status != Status::ok && is_marked_cancelled(before.stem);
    const Skip skip = was_cancelled ? Skip::dependants : skipped_after(status, before.on_failure);
    if (skip >= Skip::everything) stop_run(orders.stop_file, skip);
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

// The kernel enforces the job's own memory limit, so a retry with more memory needs a new job.
static bool needs_a_larger_job(const std::vector<Record>& records, const Attempt& attempt) {
  return has_retries_left(attempt) && std::ranges::any_of(records, [&attempt](const Record& record) {
           return record.attempt == attempt.number && record.status == Status::oom && record.oom_kills;
         });
}

namespace {

// Runs a job's attempts on its node, directly or through srun, and reads how each ended from the records that it left.
class JobAttemptExecutor : public Executor {
 public:
  // An attempt that `has_ended` was made before Slurm requeued the job.
  JobAttemptExecutor(const std::string& orders_path, size_t index, const std::string& stop_file,
                     const Settings& settings, bool as_step, bool has_ended, const MakeExecutor& make_executor)
      : orders_path_(orders_path),
        index_(index),
        stop_file_(stop_file),
        settings_(settings),
        as_step_(as_step),
        has_ended_(has_ended),
        record_file_(Log::open(as_step ? "/dev/null" : stem_ + ".0.jsonl")),
        local_(make_executor(as_step ? srun_settings_ : settings, record_file_, nullptr)) {}

  void start(TaskId task, Attempt attempt) override {
    attempt_ = std::move(attempt);
    if (has_ended_) return;
    clear_for_ranks(attempt_, settings_);
    if (as_step_) forget_signal_for_step(stem_);  // The job may have been requeued since it was signalled.
    local_->start(task, as_step_ ? srun_in_job(attempt_, orders_path_, index_) : attempt_);
  }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    if (!must_cancel_ && Clock::now() >= next_look_) {
      next_look_ = Clock::now() + kHeartbeat;
      must_cancel_ = must_cancel_running(stop_file_);
      if (must_cancel_) local_->cancel(0, Interrupt::Cause::failure);
    }
    constexpr int kLongestWaitMs = 1000;
    if (timeout_ms < 0 || timeout_ms > kLongestWaitMs) timeout_ms = kLongestWaitMs;
    const std::vector<Report> seen =
        std::exchange(has_ended_, false) ? std::vector<Report>(1) : local_->wait(std::move(also), timeout_ms);
    if (seen.empty()) return {};
    records_ =
        as_step_ ? step_records(stem_, attempt_, settings_, seen[0].outcome) : read_left_records(stem_, attempt_);
    // The file of records is read again after a retry, and by a driver if Slurm ends the job.
    if (check_edges(stop_file_, attempt_, records_)) replace_left_records(stem_, attempt_, records_);
    const Outcome outcome = outcome_of(records_, attempt_);
    // Only afterwards can Slurm say why it ended a job, and only a driver can submit a larger one.
    const bool needs_a_driver = (!must_cancel_ && slurm_may_have_ended(outcome, local_->cancellation())) ||
                                needs_a_larger_job(records_, attempt_);
    return {{seen[0].task, needs_a_driver ? Report::Event::detached : Report::Event::ended, attempt_, outcome}};
  }

  std::vector<Activity> activities() const override { return local_->activities(); }
  bool take_news() override { return local_->take_news(); }

  // Returns the records of all the job's attempts so far.
  std::vector<Record>& records() { return records_; }

 private:
  const std::string& orders_path_;
  size_t index_;
  std::string stem_ = stem_of(orders_path_, index_);
  const std::string& stop_file_;
  Clock::time_point next_look_ = Clock::now() + kHeartbeat;
  bool must_cancel_ = false;
  const Settings& settings_;
  Settings srun_settings_ = for_srun(settings_);
  bool as_step_;
  bool has_ended_;
  Log record_file_;
  std::unique_ptr<Executor> local_;
  Attempt attempt_;
  std::vector<Record> records_;
};

// Runs one rank of a step, and raises the signal that signal_step() leaves for it.
class RankExecutor : public Executor {
 public:
  RankExecutor(std::unique_ptr<Executor> local, std::string stem) : local_(std::move(local)), stem_(std::move(stem)) {}

  void start(TaskId task, Attempt attempt) override { local_->start(task, std::move(attempt)); }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    constexpr int kPauseMs = 250;
    // If Slurm has signalled the step itself, a second signal would cut the task's time short.
    if (!was_signalled_ && local_->cancellation() == 0 && Clock::now() >= next_look_) {
      next_look_ = Clock::now() + std::chrono::milliseconds(kPauseMs);
      if (const auto signal = signal_for_step(stem_)) was_signalled_ = kill(getpid(), static_cast<int>(*signal)) == 0;
    }
    return local_->wait(std::move(also), timeout_ms < 0 ? kPauseMs : std::min(timeout_ms, kPauseMs));
  }

  int cancellation() const override { return local_->cancellation(); }
  std::vector<Activity> activities() const override { return local_->activities(); }
  bool take_news() override { return local_->take_news(); }
  bool was_signalled() const { return was_signalled_; }

 private:
  std::unique_ptr<Executor> local_;
  std::string stem_;
  Clock::time_point next_look_;
  bool was_signalled_ = false;
};

}  // namespace

static int log_result(const Orders& orders, const std::string& stem, const std::vector<Record>& records,
                      const Outcome& outcome) {
  Log::open(orders.log).append_or_throw(records);
  write_result(stem, outcome);
  return outcome.status == Status::ok ? 0 : 1;
}

// An attempt that fails by itself is retried here. A larger request needs a new job, which only a driver can submit.
int run_job(const std::string& orders_path, size_t index, const MakeExecutor& make_executor) {
  const Orders orders = read_orders(orders_path);
  if (orders.orders.size() == 1) index = 0;  // SLURM_ARRAY_TASK_ID may come from an enclosing array.
  const std::string stem = stem_of(orders_path, index);
  Attempt attempt = orders.orders.at(index).attempt();
  const int64_t restarts = env_integer("SLURM_RESTART_COUNT").value_or(0);
  const bool may_run =
      claim_order(stem) || (restarts > 0 && !read_result(stem) && claim_order(sformat("{}.{}", stem, restarts)));
  if (!may_run)
    throw data_error(quote(attempt.task.name) +
                     " is not run, because this job has run it before or has been withdrawn");
  const bool has_ended = restarts > 0 && take_up_after_requeue(stem, attempt);
  if (const auto skipped = reason_to_skip(orders, orders.orders[index])) {
    const Signals held_back;  // A cancellation between the record and the result would give the task a second record.
    return log_result(orders, stem, {*skipped}, {Status::skipped});
  }

  if (restarts == 0 && is_up_to_date(orders.orders[index], orders.settings)) {
    // Once a temp directory has been deleted, only a record can tell that the task has been judged by it.
    if (std::ranges::any_of(attempt.files.temps_read, is_directory)) {
      if (const auto record = renewed_record(attempt, orders.settings))
        Log::open(orders.log).append_or_throw({*record});
    }
    write_result(stem, {.status = Status::ok, .up_to_date = true});
    release_temps(orders.orders[index], orders, {});
    return 0;
  }

  write_start_basis(stem, attempt, orders.settings);
  const bool as_step = needs_srun(attempt.task);
  Settings settings = settings_here(orders.settings);
  std::error_code ignored;
  if (std::filesystem::is_regular_file("/proc/self/fd/2", ignored))
    settings.output_file = std::filesystem::read_symlink("/proc/self/fd/2", ignored);
  JobAttemptExecutor job(orders_path, index, orders.stop_file, settings, as_step, has_ended, make_executor);
  std::optional<Outcome> last;
  std::optional<Attempt> unmade_retry;
  const auto on_attempt_end = [&](const Report& ended, const Attempt* retry) {
    if (retry != nullptr) return;
    last = ended.outcome;
    unmade_retry = after_attempt(ended.attempt, ended.outcome.status, settings.retry_grow).retry;
  };
  run_here(
      attempt, job, as_step ? "" : settings.watched_log, settings.retry_grow, on_attempt_end,
      [&](const Attempt& /*retry*/) { return !is_stopped(orders.stop_file); }, true);
  if (!last) {
    replace_file(stem + ".ended", "");
    return 1;
  }
  std::vector<Record>& records = job.records();
  if (restarts > 0) records.back().warnings.push_back("Slurm requeued its job " + counted(restarts, "time"));
  if (unmade_retry) records.push_back(stopped_record(*unmade_retry, settings));
  if (const Skip skip = skipped_after(last->status, attempt.task.on_failure); skip >= Skip::everything)
    stop_run(orders.stop_file, skip);
  const int status = log_result(orders, stem, records, *last);
  remove_left_records(stem, attempt);
  if (last->status == Status::ok) release_temps(orders.orders[index], orders, *last);
  return status;
}

int run_rank(const std::string& orders_path, size_t index, const MakeExecutor& make_executor) {
  const Orders orders = read_orders(orders_path);
  Attempt attempt = orders.orders.at(index).attempt();
  attempt.number = static_cast<int>(env_integer("RUN_TASK_STEP_ATTEMPT").value_or(attempt.number));
  unsetenv("RUN_TASK_STEP_ATTEMPT");
  if (!announce_step(orders_path, stem_of(orders_path, index), slurm_id()))
    throw data_error(quote(attempt.task.name) + " is not run, because its step was cancelled before it started");
  if (mpi_rank() > 0) attempt.id.clear();
  const bool has_peers = attempt.task.resources.ranks > 1;
  Settings settings = settings_here(orders.settings);
  if (has_peers && settings.compss) {
    const Captured hosts = capture({.argv = {"scontrol", "show", "hostnames", env_or("SLURM_STEP_NODELIST")}});
    settings.hosts = replace_all(trim(hosts.out), "\n", ",");
  }
  Log left = Log::open(sformat("{}.{}.jsonl", stem_of(orders_path, index), env_integer("SLURM_PROCID").value_or(0)));
  Status status = Status::unknown;
  RankExecutor rank(make_executor(settings, left, nullptr), stem_of(orders_path, index));
  // Whoever started the step makes its retries.
  run_here(
      attempt, rank, mpi_rank() > 0 ? "" : settings.watched_log, settings.retry_grow,
      [&status](const Report& ended, const Attempt* /*retry*/) { status = ended.outcome.status; },
      [](const Attempt& /*retry*/) { return false; }, false);
  // A failure makes srun end the other ranks at once, which must not happen while they save their work. A lone rank's
  // failure is in its record, and needs no message from srun.
  return status != Status::ok && has_peers && !rank.was_signalled() ? 1 : 0;
}

}  // namespace tu::run
