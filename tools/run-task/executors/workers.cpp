// The driver's executor for --workers. It places attempts on workers, passes signals on, and reports lost attempts.
#include <poll.h>

#include <list>
#include <set>

#include "engine/deadline.h"
#include "executors/executors.h"
#include "resume/outputs.h"
#include "workers/worker_output.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

// A worker has this long to report a task that it has killed.
constexpr Micros kTimeToAnswer = 2s;
// No descriptor announces a step's end or an overdue answer, so the executor looks this often.
constexpr int kPollMs = 20;

class WorkerExecutor : public Executor {
 public:
  WorkerExecutor(WorkerPool& pool, Executor& steps, const Settings& settings)
      : pool_(pool), steps_(steps), settings_(settings) {}

  ~WorkerExecutor() override {
    try {
      stop_workers();
    } catch (const std::exception& error) {
      cli::warn(error.what());
    }
  }

  void start(TaskId task, Attempt attempt) override {
    const Amounts needs = pool_.options().needs_of(attempt.task);
    started_[task] = {std::move(attempt), needs};
    unplaced_.push_back(task);
  }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    place_what_fits();
    exchange(also, reports_.empty() ? timeout_ms : 0);
    if (output_.failure() && !std::exchange(has_cancelled_all_, true)) cancel_tasks_for_lost_output();
    kill_silent_workers();
    report_lost_tasks();
    note_lost_output();
    return std::exchange(reports_, {});
  }

  int cancellation() const override { return steps_.cancellation(); }

  void cancel(TaskId task, Interrupt::Cause cause) override {
    const auto found = started_.find(task);
    if (found == started_.end()) return;
    Started& started = found->second;
    if (started.node) {
      expect_end_of(task);
      return nodes_[*started.node].send(FrameType::cancel, Cancel{task, cause});
    }
    if (started.is_step) return steps_.cancel(task, cause);
    if (std::erase(unplaced_, task) > 0)
      end_without_a_worker(task, Status::cancelled, "cancelled", "cancelled before it started");
  }

  // Tasks that have no node yet have not started, so they are skipped.
  void stop() override {
    has_stopped_ = true;
    for (const TaskId task : std::exchange(unplaced_, {})) {
      const Attempt& attempt = started_.at(task).attempt;
      const Record why =
          is_too_late_for(attempt) ? overdue_record(attempt, settings_) : stopped_record(attempt, settings_);
      end_without_a_worker(task, Status::skipped, why.error.type, why.error.message);
    }
  }

  std::vector<Activity> activities() const override {
    std::vector<Activity> all;
    for (const auto& [task, started] : started_) {
      Activity& activity = all.emplace_back(started.activity);
      activity.task = task;
      if (!started.node) activity.waiting_for = started.is_step ? "slurm" : "node";
    }
    return all;
  }

  bool take_news() override { return std::exchange(has_news_, false); }

 private:
  struct Started {
    Attempt attempt;
    Amounts needs;
    Clock::time_point since = Clock::now();
    std::optional<size_t> node;
    bool is_step = false;
    Activity activity;
    std::shared_ptr<Fd> output;  // Holds as much of a large output as has arrived.
    std::string output_error;
  };

  // Waits for the workers' last output. A reader that has stopped does not hold up a cancelled run.
  void stop_workers() {
    for (WorkerNode& node : nodes_) node.send(FrameType::finish, 0);
    const auto is_open = [](const WorkerNode& node) { return node.is_alive() && !node.hello().host.empty(); };
    Clock::time_point give_up_at = std::min(Clock::now() + 30s, pool_.deadline());
    while (std::ranges::any_of(nodes_, is_open) && Clock::now() < give_up_at) {
      exchange({}, kPollMs);
      if (cancellation() != 0) give_up_at = std::min(give_up_at, Clock::now() + kTimeToAnswer);
    }
    for (WorkerNode& node : nodes_) {
      if (is_open(node)) node.kill_srun();
    }
    // A run that was not stopped may exit with 0, so it must not lose output for the deadline's sake.
    give_up_at = has_stopped_ ? std::max(pool_.deadline(), Clock::now() + 100ms) : Clock::time_point::max();
    while (output_.is_writing() && Clock::now() < give_up_at) {
      exchange({}, kPollMs);
      if (cancellation() != 0) give_up_at = std::min(give_up_at, Clock::now() + 1s);
    }
  }

  bool is_too_late_for(const Attempt& attempt) const { return !wind_down_.allows(attempt.task.resources.time); }

  // Slurm does not know which GPUs the workers have leased, so steps and workers take turns at all of them.
  bool other_kind_holds_gpus(bool as_a_step) const {
    return std::ranges::any_of(started_, [as_a_step](const auto& other) {
      return other.second.attempt.task.resources.gpu_count() > 0 &&
             (as_a_step ? other.second.node.has_value() : other.second.is_step);
    });
  }

  void place_what_fits() {
    std::vector<bool> reserved(nodes_.size());
    bool gpus_are_reserved = false;
    unplaced_.remove_if([&](TaskId task) {
      Started& started = started_.at(task);
      if (is_too_late_for(started.attempt)) return false;  // The deadline will skip it.
      const bool as_a_step = pool_.options().becomes_a_step(started.attempt.task);
      if (started.attempt.task.resources.gpu_count() > 0) {
        gpus_are_reserved = gpus_are_reserved || other_kind_holds_gpus(as_a_step);
        if (gpus_are_reserved) return false;
      }
      started.is_step = as_a_step;
      if (!as_a_step) return give_to_a_worker(task, started, reserved);
      steps_.start(task, started.attempt);
      ++running_steps_;
      return true;
    });
  }

  bool give_to_a_worker(TaskId task, Started& started, std::vector<bool>& reserved) {
    started.node = pool_.place(started.attempt.task, started.needs, reserved);
    if (!started.node) {
      if (pool_.could_run(started.attempt.task, started.needs)) return false;
      end_without_a_worker(task, Status::failed, "node",
                           "every worker that had room for it has been lost; run it again in a new allocation");
      return true;
    }
    WorkerNode& node = nodes_[*started.node];
    node.take(started.needs);
    started.attempt.waited += micros(Clock::now() - started.since);
    started.activity = {.host = node.hello().host, .start = since_epoch(), .slurm_id = node.hello().slurm_id};
    node.send(FrameType::start, Start{task, started.attempt});
    return true;
  }

  // Sends what can be sent without waiting, waits, and then handles whatever has arrived.
  void exchange(const std::vector<int>& also, int timeout_ms) {
    std::vector<pollfd> watched;
    bool must_poll_soon = !lost_.empty();
    for (WorkerNode& node : nodes_) {
      must_poll_soon = node.flush() || must_poll_soon;
      watched.push_back({node.fd(), POLLIN, 0});
    }
    for (const int fd : also) watched.push_back({fd, POLLIN, 0});
    for (const int fd : output_.fds()) watched.push_back({fd, POLLIN, 0});
    watched.push_back({signals_.fd(), POLLIN, 0});
    constexpr int kShortPollMs = 2;
    if (timeout_ms != 0 && (running_steps_ > 0 || !cancelled_.empty())) timeout_ms = kPollMs;
    poll(watched.data(), watched.size(), must_poll_soon && timeout_ms != 0 ? kShortPollMs : timeout_ms);
    if (watched.back().revents != 0 || running_steps_ > 0) poll_steps();
    for (size_t place = 0; place < nodes_.size(); ++place) {
      if (watched[place].revents == 0) continue;
      for (const Frame& frame : nodes_[place].receive()) take(place, frame);
      if (!nodes_[place].is_alive()) note_death(place);
    }
    output_.advance();
  }

  void pass_on_to_workers(int signal) {
    for (WorkerNode& node : nodes_) node.send(FrameType::signal, signal);
    if (!cancels(signal)) return;
    has_cancelled_all_ = true;
    for (const auto& [task, started] : started_) {
      if (started.node) expect_end_of(task);
    }
  }

  // Only `steps_` takes signals, so each signal reaches both the steps and the workers, whenever it arrives.
  void poll_steps() {
    for (Report& report : steps_.wait({}, 0)) {
      --running_steps_;
      started_.erase(report.task);
      reports_.push_back(std::move(report));
    }
    for (const int signal : listener_.take_heard()) pass_on_to_workers(signal);
  }

  // A task that is cancelled twice gets no --kill-after.
  void expect_end_of(TaskId task) {
    const Clock::time_point at_once = Clock::now() + kTimeToAnswer;
    const auto [entry, is_new] = cancelled_.try_emplace(task, at_once + settings_.kill_after);
    entry->second = std::min({entry->second, is_new ? entry->second : at_once, pool_.deadline()});
  }

  // A worker is spared while it has any task whose end is not overdue.
  void kill_silent_workers() {
    const auto is_overdue = [this](TaskId task) {
      return cancelled_.contains(task) && cancelled_.at(task) <= Clock::now();
    };
    std::set<size_t> silent;
    for (const auto& [task, due] : cancelled_) {
      if (is_overdue(task)) silent.insert(started_.at(task).node.value_or(0));
    }
    if (silent.empty()) return;
    for (const auto& [task, started] : started_) {
      if (started.node && !is_overdue(task)) silent.erase(*started.node);
    }
    for (const size_t node : silent) {
      if (!nodes_[node].is_alive()) continue;
      nodes_[node].kill_srun();
      note_death(node);
    }
  }

  void take(size_t node, const Frame& frame) {
    if (frame.type == FrameType::output) take_output(node, wire::decode<TaskOutput>(frame.body));
    if (frame.type == FrameType::ended) {
      auto [task, outcome] = wire::decode<Ended>(frame.body);
      const Started& started = started_.at(task);
      nodes_[node].give_back(started.needs);
      if (started.output_error.empty()) outcome.output.file = started.output;
      if (!started.output_error.empty()) outcome.lose_output(Status::failed, started.output_error);
      end(task, std::move(outcome));
    }
    if (frame.type != FrameType::activities) return;
    has_news_ = true;
    for (Activity& activity : wire::decode<std::vector<Activity>>(frame.body)) {
      if (const auto started = started_.find(activity.task); started != started_.end())
        started->second.activity = std::move(activity);
    }
  }

  void take_output(size_t node, const TaskOutput& output) {
    if (!output.task) return output_.pass_on(node, output);
    Started& started = started_.at(*output.task);
    try {
      if (!started.output) started.output = std::make_shared<Fd>(temporary_file());
      write_all(started.output->get(), output.bytes, "its output to a temporary file (TMPDIR says where)");
    } catch (const Error& error) {
      started.output_error = error.what();
    }
    nodes_[node].send(FrameType::credit, Credit{output.stream, std::ssize(output.bytes)});
  }

  void end(TaskId task, Outcome outcome) {
    cancelled_.erase(task);
    reports_.push_back(
        {task, Report::Event::ended, std::move(started_.extract(task).mapped().attempt), std::move(outcome)});
  }

  void end_without_a_worker(TaskId task, Status status, const std::string& type, const std::string& reason) {
    const Started& started = started_.at(task);
    Record record = blank_record(started.attempt, settings_);
    record.set_outcome(status, type, reason);
    if (started.node) note_unknown_leftovers(started.attempt.task, settings_, record);
    if (status == Status::skipped && started.attempt.is_forced) record.redo = true;
    record.host = started.activity.host;
    record.slurm_id = started.activity.slurm_id;
    record.start = started.activity.start;
    (record.start ? record.wall : record.noted) = since_epoch() - record.start.value_or(Micros(0));
    Outcome outcome{.status = status, .reason = reason};
    append_record(outcome.record, record);
    end(task, std::move(outcome));
  }

  // If srun was killed, Slurm needs time to end the step, and a retry must not run beside the lost attempt.
  void note_death(size_t node) {
    const Clock::time_point step_has_ended = std::min(Clock::now() + pool_.time_to_end_a_step(), pool_.deadline());
    for (const auto& [task, started] : started_) {
      if (started.node == node) lost_.emplace_back(step_has_ended, task);
    }
  }

  void report_lost_tasks() {
    while (!lost_.empty() && lost_.front().first <= Clock::now()) {
      const TaskId task = lost_.front().second;
      lost_.pop_front();
      Started& started = started_.at(task);
      const std::string reason = sformat("its worker on {} was lost", started.activity.host);

      const bool is_cancelled = cancelled_.contains(task);
      if (!is_cancelled) allow_for_loss(started.attempt);
      end_without_a_worker(task, is_cancelled ? Status::cancelled : Status::failed, is_cancelled ? "cancelled" : "node",
                           reason);
    }
  }

  // Steps are left alone, because they write their own output and so meet the failure themselves.
  void cancel_tasks_for_lost_output() {
    for (const auto& [task, started] : started_) {
      if (started.node) ended_for_output_.insert(task);
    }
    for (const TaskId task : ended_for_output_) cancel(task, Interrupt::Cause::signal);
  }

  // A worker reports a success only once the output has been written or discarded, so a failure to write is known by
  // then. A task that was still running has lost its output too, and gets the same record.
  void note_lost_output() {
    const std::optional<Error>& failure = output_.failure();
    for (Report& report : failure ? std::span(reports_) : std::span<Report>()) {
      const bool is_gone = failure->code() == EPIPE;
      if (report.outcome.status == Status::cancelled && ended_for_output_.contains(report.task))
        report.outcome.status = Status::ok;  // lose_output() replaces only a success.
      report.outcome.lose_output(is_gone ? Status::cancelled : Status::failed,
                                 is_gone ? kReaderHasGone : failure->what());
      report.outcome.reader_gone = is_gone;
      if (!is_gone) report.outcome.log_error = failure->what();
    }
  }

  WorkerPool& pool_;
  std::deque<WorkerNode>& nodes_ = pool_.nodes();
  Executor& steps_;
  const Settings& settings_;
  WorkerOutput output_{nodes_, settings_};
  const Signals signals_;  // This only wakes poll().
  SignalListener listener_;
  WindDown wind_down_{settings_};
  std::map<TaskId, Started> started_;
  size_t running_steps_ = 0;
  std::list<TaskId> unplaced_;
  std::deque<std::pair<Clock::time_point, TaskId>> lost_;

  std::map<TaskId, Clock::time_point> cancelled_;  // Says when each cancelled task's end is due.
  std::set<TaskId> ended_for_output_;
  std::vector<Report> reports_;
  bool has_news_ = false;
  bool has_stopped_ = false;
  bool has_cancelled_all_ = false;
};

}  // namespace

std::unique_ptr<Executor> worker_executor(WorkerPool& pool, Executor& steps, const Settings& settings) {
  return std::make_unique<WorkerExecutor>(pool, steps, settings);
}

}  // namespace tu::run
