#include "executors/executors.h"
#include "sys/ids.h"

namespace tu::run {
namespace {

void remove_files(const std::string& orders_path, const Attempt& attempt) {
  remove_left_records(stem_of(orders_path, 0), attempt);
  unlink(orders_path.c_str());
}

class StepExecutor : public Executor {
 public:
  StepExecutor(Executor& local, const Settings& settings, Log& log, std::string directory)
      : local_(local), settings_(settings), log_(log), directory_(std::move(directory)) {}
  ~StepExecutor() override { rmdir(directory_.c_str()); }

  void start(TaskId task, Attempt attempt) override {
    make_directories(directory_);  // another driver that shares it removes it when it is empty
    write_orders(orders_path(task), {.settings = settings_, .orders = {Order::of(attempt)}});
    local_.start(task, srun_in_allocation(attempt, orders_path(task)));
    running_[task] = std::move(attempt);
  }

  // Each report of an srun becomes one of its task.
  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    std::vector<Report> reports = local_.wait(std::move(also), timeout_ms);
    for (Report& report : reports) {
      const Outcome srun = report.outcome;
      const std::string path = orders_path(report.task);
      report.attempt = running_.extract(report.task).mapped();
      const std::vector<Record> records = step_records(stem_of(path, 0), report.attempt, settings_, srun);
      report.outcome = outcome_of(records, report.attempt);
      report.outcome.warnings.clear();  // srun has brought them
      report.outcome.reader_gone = srun.reader_gone;
      report.outcome.log_error = log_.append(records);
      remove_files(path, report.attempt);
    }
    return reports;
  }

  int cancellation() const override { return local_.cancellation(); }
  void cancel(TaskId task, Interrupt::Cause cause) override { local_.cancel(task, cause); }

  // Once a step has started, it shows the rest itself.
  std::vector<Activity> activities() const override {
    std::vector<Activity> all;
    for (const auto& [task, attempt] : running_) all.push_back({task, "slurm"});
    return all;
  }

 private:
  std::string orders_path(TaskId task) const { return sformat("{}/{}-{}.step", directory_, prefix_, task); }

  Executor& local_;
  const Settings& settings_;
  Log& log_;
  std::string directory_;
  std::string prefix_ = random_id();
  std::map<TaskId, Attempt> running_;
};

}  // namespace

std::unique_ptr<Executor> step_executor(Executor& local, const Settings& settings, Log& log, std::string directory) {
  return std::make_unique<StepExecutor>(local, settings, log, std::move(directory));
}

void log_abandoned_steps(const std::string& directory, Log& log) {
  for (const std::string& name : is_directory(directory) ? list_directory(directory) : Strings()) {
    if (!name.ends_with(".step")) continue;
    const std::string path = sformat("{}/{}", directory, name);
    const Attempt attempt = read_orders(path).orders.at(0).attempt();
    log.append_or_throw(read_left_records(stem_of(path, 0), attempt));
    remove_files(path, attempt);
  }
}

}  // namespace tu::run
