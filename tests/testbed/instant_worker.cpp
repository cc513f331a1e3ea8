// In srun's place, for the benchmark: a worker whose tasks succeed at once, so that only the driver is measured.
#include "engine/executor.h"
#include "sys/fd.h"
#include "workers/worker.h"

namespace tu::run {

class InstantExecutor : public Executor {
 public:
  explicit InstantExecutor(const Settings& settings) : settings_(settings) {}

  void start(TaskId task, Attempt attempt) override {
    Record record = blank_record(attempt, settings_);
    record.status = Status::ok;
    Outcome outcome{.status = Status::ok};
    append_record(outcome.record, record);
    reports_.push_back({.task = task, .outcome = outcome});
  }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    if (reports_.empty()) readable(also.front(), timeout_ms);
    return std::exchange(reports_, {});
  }

 private:
  const Settings& settings_;
  std::vector<Report> reports_;
};

}  // namespace tu::run

int main() {
  using namespace tu::run;
  return tu::cli::run_program("instant-worker", [] {
    return serve_as_worker([](const Settings& settings, Log& /*log*/, Jobserver* /*none*/) {
      return std::make_unique<InstantExecutor>(settings);
    });
  });
}
