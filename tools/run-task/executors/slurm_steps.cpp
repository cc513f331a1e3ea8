// The executor that runs each attempt as a Slurm step, and the clean-up of the steps that a killed driver has left.
#include "executors/executors.h"

namespace tu::run {
namespace {

void remove_files(const std::string& orders_path, const Attempt& attempt) {
  remove_left_records(stem_of(orders_path, 0), attempt);
  unlink(orders_path.c_str());
  forget_step(stem_of(orders_path, 0));
}

// A step does not always end with its srun, and no other attempt may run beside it.
void end_step(SlurmClient& slurm, const std::string& stem) {
  using namespace std::chrono_literals;
  const std::string id = withdraw_step(stem);
  for (Micros pause = 50ms; !id.empty() && slurm.has_step(id); pause *= 2) {
    if (pause > 2min)
      throw Error(
          ErrorKind::system,
          sformat("step {} has been cancelled, but has not ended; resume once squeue --steps no longer lists it", id));
    try {
      slurm.cancel("", {id});
    } catch (const Error&) {
      // scancel fails for a step that is ending by itself.
      if (pause > 1s && slurm.has_step(id)) throw;
    }
    slurm.pause(pause, -1);
  }
}

// A rank writes its record once its processes have ended.
bool have_all_ranks_ended(const std::string& stem, const Attempt& attempt) {
  return std::ssize(read_left_records(stem, attempt)) >= attempt.task.resources.ranks.value_or(1);
}

// The step recorded its success on its node, but the task has not succeeded unless srun delivered its output.
void take_output(const Outcome& srun, bool was_held, Outcome& outcome) {
  outcome.output = srun.output;
  outcome.output_error = srun.output_error;
  if (!srun.output_error.empty()) outcome.lose_output(Status::failed, srun.output_error);
  if (srun.status == Status::ok || !(was_held || srun.reader_gone)) return;
  outcome.lose_output(is_failure(srun.status) ? Status::failed : Status::cancelled,
                      "its output may be incomplete, because its srun did not succeed: " + srun.reason);
}

class StepExecutor : public Executor {
 public:
  StepExecutor(Executor& local, SlurmClient& slurm, const Settings& settings, std::string directory)
      : local_(local), slurm_(slurm), settings_(settings), directory_(std::move(directory)) {}
  ~StepExecutor() override { rmdir(directory_.c_str()); }

  void start(TaskId task, Attempt attempt) override {
    make_directories(directory_);  // Another driver on this log removes the directory when it is empty.
    clear_for_ranks(attempt, settings_);
    write_orders(orders_path(attempt), {.settings = settings_, .orders = {Order::of(attempt)}});
    local_.start(task, srun_in_allocation(attempt, orders_path(attempt)));
    running_[task] = std::move(attempt);
  }

  // Turns each report of an srun into a report of its task.
  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    std::vector<Report> reports = local_.wait(std::move(also), timeout_ms);
    for (Report& report : reports) {
      const Outcome srun = report.outcome;
      report.attempt = running_.extract(report.task).mapped();
      const std::string path = orders_path(report.attempt);
      if (srun.status != Status::ok && !have_all_ranks_ended(stem_of(path, 0), report.attempt))
        end_step(slurm_, stem_of(path, 0));
      const std::vector<Record> records = step_records(stem_of(path, 0), report.attempt, settings_, srun);
      report.outcome = outcome_of(records, report.attempt);
      report.outcome.warnings.clear();  // srun has already printed them.
      report.outcome.reader_gone = srun.reader_gone;
      for (const Record& record : records) append_record(report.outcome.record, record);
      take_output(srun, is_held(report.attempt.passing), report.outcome);
      remove_files(path, report.attempt);
    }
    return reports;
  }

  int cancellation() const override { return local_.cancellation(); }
  void cancel(TaskId task, Interrupt::Cause cause) override { local_.cancel(task, cause); }

  // A step that has started writes its own live status.
  std::vector<Activity> activities() const override {
    std::vector<Activity> all;
    for (const auto& [task, attempt] : running_) all.push_back({task, "slurm"});
    return all;
  }

 private:
  std::string orders_path(const Attempt& attempt) const { return sformat("{}/{}.step", directory_, attempt.id); }

  Executor& local_;
  SlurmClient& slurm_;
  const Settings& settings_;
  std::string directory_;

  std::map<TaskId, Attempt> running_;
};

}  // namespace

std::unique_ptr<Executor> step_executor(Executor& local, SlurmClient& slurm, const Settings& settings,
                                        std::string directory) {
  return std::make_unique<StepExecutor>(local, slurm, settings, std::move(directory));
}

void end_abandoned_steps(SlurmClient& slurm, const Strings& directories, const std::function<Log&()>& log,
                         const std::function<bool(const std::string&)>& is_abandoned) {
  for (const std::string& path : paths_in(directories)) {
    const std::string name(base_name(path));
    if (!name.ends_with(".step") || !is_abandoned(name.substr(0, name.rfind('.')))) continue;
    const Attempt attempt = read_orders(path).orders.at(0).attempt();
    end_step(slurm, stem_of(path, 0));
    std::vector<Record> records = read_left_records(stem_of(path, 0), attempt);
    // Only the driver checks the outputs of a task with several ranks, so such a task has not succeeded.
    if (attempt.task.resources.ranks > 1 && attempt.task.has_files()) records.clear();
    for (Record& record : attempt.task.stdout_path.empty() ? std::span(records) : std::span<Record>())
      record_as_undelivered(record, Status::cancelled, kKilledBeforeDelivery);
    log().append_or_throw(records);
    remove_files(path, attempt);
  }
}

}  // namespace tu::run
