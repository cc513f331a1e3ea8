// The executor of --touch, which records tasks as done without running them.
#include <utility>

#include "executors/executors.h"
#include "resume/attempt_files.h"
#include "resume/examiner.h"

namespace tu::run {
namespace {

class TouchExecutor : public Executor {
 public:
  TouchExecutor(const Settings& settings, Log& log) : settings_(settings), log_(log) {}
  ~TouchExecutor() override {
    const std::string rest = left_out_ > 0 ? sformat("; left out {}, as {}", left_out_, first_left_out_) : "";
    cli::say(sformat("recorded {} as done{}", counted(touched_, "task"), rest));
  }

  void start(TaskId task, Attempt attempt) override {
    Outcome outcome{.status = Status::ok};
    Touch touch = touch_record(attempt, settings_);
    if (touch.record) {
      outcome.log_error = log_.append(*touch.record);
      outcome.basis = Basis::of(*touch.record);
      ++touched_;
      if (std::ranges::count(touch.record->warnings, kAcceptedUnobserved) > 0 && !std::exchange(has_warned_, true))
        cli::warn(sformat("{}: {}", printable(attempt.task.name), kAcceptedUnobserved));
    } else {
      if (left_out_++ == 0) first_left_out_ = quote(attempt.task.name) + " " + touch.obstacle;
      outcome.up_to_date = true;  // The task's dependants see no change.
    }
    reports_.push_back({task, Report::Event::ended, std::move(attempt), std::move(outcome)});
  }

  std::vector<Report> wait(std::vector<int> /*also*/, int /*timeout_ms*/) override {
    return std::exchange(reports_, {});
  }

 private:
  const Settings& settings_;
  Log& log_;
  std::vector<Report> reports_;
  size_t touched_ = 0;
  size_t left_out_ = 0;
  std::string first_left_out_;
  bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<Executor> touch_executor(const Settings& settings, Log& log) {
  return std::make_unique<TouchExecutor>(settings, log);
}

}  // namespace tu::run
