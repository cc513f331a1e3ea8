// The executor of --dry-run, which prints the tasks in the order in which they would start.
#include "executors/executors.h"
#include "io/output.h"
#include "resume/attempt_files.h"

namespace tu::run {
namespace {

class DryRunExecutor : public Executor {
 public:
  explicit DryRunExecutor(const std::vector<Estimate>& estimates) : estimates_(estimates) {}

  bool needs_start_notes() const override { return false; }

  void start(TaskId task, Attempt attempt) override {
    out_.buffer() += sformat("{}\t{}\n", printable(attempt.task.name), printable(planned_command(attempt).text()));
    ends_.emplace(capped_sum(now_, estimates_[task].time), task);
  }

  std::vector<Report> wait(std::vector<int> /*also*/, int /*timeout_ms*/) override {
    const auto first = ends_.extract(ends_.begin());
    now_ = first.key();
    out_.spill();
    if (ends_.empty()) out_.flush();
    return {{.task = first.mapped(), .outcome = {Status::ok}}};
  }

 private:
  const std::vector<Estimate>& estimates_;
  std::multimap<Micros, TaskId> ends_;
  Micros now_{};
  Output out_;
};

}  // namespace

std::unique_ptr<Executor> dry_run_executor(const std::vector<Estimate>& estimates) {
  return std::make_unique<DryRunExecutor>(estimates);
}

}  // namespace tu::run
