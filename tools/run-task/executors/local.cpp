// The executor that runs attempts on this machine, with one supervisor for each slot.
#include <poll.h>
#include <sys/wait.h>

#include "executors/executors.h"
#include "host/group_witness.h"
#include "host/identity.h"
#include "supervisor/link.h"

namespace tu::run {
namespace {

// A slot's supervisor is started on demand, and used again.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(const Settings& settings, Log& log, Jobserver* jobserver)
      : settings_(settings), log_(log), jobserver_(jobserver) {
    if (settings.in_graph) witness_.start();
  }

  bool has_room() override {
    if (running() > 0 && readable(signals_.fd())) return false;  // A pending signal may cancel the run.
    lacks_token_ = jobserver_ != nullptr && !jobserver_->hold(running() + 1);
    return !lacks_token_;
  }

  void start(TaskId task, Attempt attempt) override {
    if (idle_.empty()) {
      idle_.insert(slots_.size());
      slots_.emplace_back();
    }
    const size_t index = *idle_.begin();
    Slot& slot = slots_[index];
    if (!slot.supervisor) slot.supervisor = std::make_unique<SupervisorLink>(settings_, log_);
    idle_.erase(index);
    if (settings_.in_graph) attempt.worker = sformat("slot-{}", index + 1);
    slot.supervisor->start(std::move(attempt));
    slot.task = task;
    slot_of_[task] = index;
  }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    if (jobserver_ != nullptr) jobserver_->keep_only(running());
    if (std::exchange(lacks_token_, false)) also.push_back(jobserver_->fd());
    std::vector<pollfd> watched;
    watched.reserve(slots_.size() + 1 + also.size());
    for (const Slot& slot : slots_) watched.push_back({slot.supervisor ? slot.supervisor->fd() : -1, POLLIN, 0});
    watched.push_back({signals_.fd(), POLLIN, 0});
    for (const int fd : also) watched.push_back({fd, POLLIN, 0});
    // Starting a witness takes time, so a single command gets none unless it lasts this long.
    constexpr int kWitnessDelayMs = 2;
    const int ready = poll(watched.data(), watched.size(), witness_.has_started() ? timeout_ms : kWitnessDelayMs);
    if (ready == 0 && !witness_.has_started()) witness_.start();

    if (watched[slots_.size()].revents != 0) pass_on_signals();
    std::vector<Report> reports;
    for (size_t index = 0; index < slots_.size(); ++index) {
      if (watched[index].revents != 0) receive(index, reports);
    }
    return reports;
  }

  int cancellation() const override { return signals_.cancellation(); }

  void cancel(TaskId task, Interrupt::Cause cause) override {
    const auto index = slot_of_.find(task);
    if (index != slot_of_.end()) slots_[index->second].supervisor->interrupt({.signal = SIGTERM, .cause = cause});
  }

  std::vector<Activity> activities() const override {
    std::vector<Activity> all;
    for (const auto& [task, index] : slot_of_) {
      Activity& activity = all.emplace_back(slots_[index].supervisor->activity());
      activity.task = task;
      activity.host = host_name();
      activity.slurm_id = slurm_id();
    }
    return all;
  }

  bool take_news() override { return std::exchange(has_news_, false); }

 private:
  struct Slot {
    std::unique_ptr<SupervisorLink> supervisor;
    std::optional<TaskId> task;
  };

  size_t running() const { return slots_.size() - idle_.size(); }

  void pass_on_signals() {
    while (auto interrupt = signals_.take()) {
      witness_.note_if_sent_to_group(*interrupt);
      for (const Slot& slot : slots_) {
        if (slot.task) slot.supervisor->interrupt(*interrupt);
      }
    }
  }

  std::vector<pid_t> helpers() const {
    std::vector<pid_t> pids{witness_.pid()};
    for (const Slot& slot : slots_) {
      if (slot.supervisor) pids.push_back(slot.supervisor->pid());
    }
    return pids;
  }

  void receive(size_t index, std::vector<Report>& reports) {
    Slot& slot = slots_[index];
    if (!slot.task) return slot.supervisor.reset();  // The supervisor died while it was idle.
    auto outcome = slot.supervisor->receive([this] { pass_on_signals(); }, [this] { return helpers(); });
    has_news_ = true;
    if (!outcome) return;
    slot_of_.erase(*slot.task);
    reports.push_back({*slot.task, Report::Event::ended, slot.supervisor->take_attempt(), std::move(*outcome)});
    slot.task.reset();
    idle_.insert(index);
    if (!reports.back().outcome.retiring) return;
    slot.supervisor.reset();
    while (waitpid(-1, nullptr, WNOHANG) > 0) {  // This reaps supervisors that retired earlier, and their daemons.
    }
  }

  const Settings& settings_;
  Log& log_;
  Jobserver* jobserver_;
  bool lacks_token_ = false;
  Signals signals_;
  GroupWitness witness_;
  std::vector<Slot> slots_;
  std::set<size_t> idle_;
  std::map<TaskId, size_t> slot_of_;
  bool has_news_ = false;
};

}  // namespace

std::unique_ptr<Executor> local_executor(const Settings& settings, Log& log, Jobserver* jobserver) {
  return std::make_unique<LocalExecutor>(settings, log, jobserver);
}

}  // namespace tu::run
