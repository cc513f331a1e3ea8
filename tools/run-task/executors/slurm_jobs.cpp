// The executor that submits attempts as Slurm jobs. A job names its prerequisites' jobs, so it is submitted as soon as
// they have been, and needs no driver in order to finish.

#include "cli/progress.h"
#include "executors/executors.h"
#include "host/signals.h"
#include "io/output.h"
#include "resume/attempt_files.h"
#include "slurm/job_files.h"
#include "sys/ids.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

class JobExecutor : public Executor {
 public:
  JobExecutor(Journal* journal, const Settings& settings, Log& log, JobSettings jobs)
      : journal_(journal), settings_(settings), log_(log), jobs_(std::move(jobs)) {
    if (jobs_.follow) signals_.emplace();
    if (journal == nullptr) return;
    open_temp_ledger(jobs_.log_path, stop_file_);
    for (const Job& job : journal->jobs()) inherited_.emplace(job.attempt.task.name, job);
  }

  bool needs_start_notes() const override { return false; }  // The journal knows of every job.
  bool has_inherited(const Task& task) const override { return inherited_.contains(task.name); }

  void start(TaskId task, Attempt attempt) override {
    started_[attempt.task.name] = {task};
    if (has_inherited(attempt.task)) return note_queued(inherited_.at(attempt.task.name));
    unsubmitted_.push_back(std::move(attempt));
  }

  std::vector<Report> wait(std::vector<int> /*also*/, int /*timeout_ms*/) override {
    if (!to_cancel_.empty()) cancel_requested();
    submit_ready();
    if (reports_.empty()) report_ended_jobs();
    if (reports_.empty()) is_cancelled() ? cancel_all() : look_for_ended_jobs();
    return std::exchange(reports_, {});
  }

  int cancellation() const override { return signals_ ? signals_->cancellation() : 0; }

  void cancel(TaskId task, Interrupt::Cause /*cause*/) override { to_cancel_.insert(task); }

  // Only unsubmitted tasks are listed, since --status learns of the others from the journal and from Slurm.
  std::vector<Activity> activities() const override {
    std::vector<Activity> all;
    for (const Attempt& attempt : unsubmitted_) all.push_back({started_.at(attempt.task.name).task, "slurm"});
    return all;
  }

  void stop() override {
    stopped_ = true;
    stop_run(stop_file_);
  }

  std::string describe(size_t /*running*/, std::optional<Micros> /*left*/) const override {
    return sformat("{} in Slurm", queued());
  }

 private:
  // Holds what a started task's dependants need to know of it.
  struct Started {
    TaskId task = 0;
    std::optional<Prerequisite> job;  // This is set once the task has been submitted.
    std::string slurm_id;
    bool failed = false;
  };

  size_t queued() const { return journal_ != nullptr ? journal_->jobs().size() : 0; }

  bool is_cancelled() {
    while (signals_ && signals_->take()) {
    }
    return cancellation() != 0;
  }

  void note_queued(const Job& job) {
    const Task& task = job.attempt.task;
    Started& started = started_.at(task.name);
    started.job = {task.name, job.stem, task.on_failure};
    started.slurm_id = job.slurm_id();
    // If Slurm ends the job, the retry is another job, which dependants could not have named. So they wait here.
    if (jobs_.follow && has_retries_left(job.attempt)) return;
    reports_.push_back({started.task, jobs_.follow ? Report::Event::queued : Report::Event::detached});
  }

  void note_ended(Attempt attempt, Outcome outcome) {
    const auto started = started_.find(attempt.task.name);
    const Skip skip = skipped_after(outcome.status, attempt.task.on_failure);
    reports_.push_back({started->second.task, Report::Event::ended, std::move(attempt), std::move(outcome)});
    started->second.failed = skip != Skip::nothing;
    started->second.slurm_id.clear();
  }

  std::optional<Record> reason_to_skip(const Attempt& attempt) const {
    for (const std::string& name : attempt.task.deps) {
      if (started_.contains(name) && started_.at(name).failed) return dependant_record(attempt, settings_, name);
    }
    return stopped_ ? std::optional(stopped_record(attempt, settings_)) : std::nullopt;
  }

  // Returns nothing while one of the task's prerequisites has yet to be submitted.
  std::optional<Candidate> candidate_for(const Attempt& attempt) const {
    Candidate candidate{Order::of(attempt)};
    for (const std::string& name : attempt.task.deps) {
      if (!started_.contains(name)) continue;
      const Started& before = started_.at(name);
      if (!before.job) return std::nullopt;
      candidate.order.prerequisites.push_back(*before.job);
      if (!before.slurm_id.empty()) candidate.after.insert(before.slurm_id);
    }
    return candidate;
  }

  void submit_ready() {
    if (age_ < no_submission_before_ && !stopped_) return;
    const size_t room = std::min(batch_size_, jobs_.most_queued - std::min(jobs_.most_queued, queued()));
    std::vector<Candidate> batch;
    for (auto next = unsubmitted_.begin(); next != unsubmitted_.end() && (batch.size() < room || stopped_);) {
      const auto attempt = next++;
      if (const auto record = reason_to_skip(*attempt)) {
        note_ended(*attempt, {.status = Status::skipped, .log_error = log_.append(*record)});
        unsubmitted_.erase(attempt);
      } else if (auto candidate = candidate_for(*attempt)) {
        batch.push_back(std::move(*candidate));
        unsubmitted_.erase(attempt);
      }
    }
    const size_t largest_array =
        journal_ != nullptr && batch.size() > 1 ? journal_->client().largest_array() : kDefaultLargestArray;
    bool accepting = true;
    for (const Array& array : form_arrays(std::move(batch), largest_array)) {
      accepting = accepting && !is_cancelled() && submit(array);
      if (accepting) continue;
      for (const Order& order : array.orders) unsubmitted_.push_back(order.attempt());
    }
  }

  // Returns false at a limit on submissions. The batch size is then halved, and each later success doubles it.
  bool submit(const Array& array) {
    if (journal_ == nullptr) {
      print(array);
      return true;
    }
    if (std::ranges::any_of(array.orders, [](const Order& order) { return order.task.observe; })) store_the_graph();
    const Submission answer = journal_->submit(without_orders(), array);
    if (answer.refusal == Refusal::limit && jobs_.follow && is_worth_waiting(array, answer)) {
      batch_size_ = std::max<size_t>(array.orders.size() / 2, 1);
      if (array.orders.size() == 1) no_submission_before_ = age_ + 10s;
      return false;
    }
    if (answer.refusal != Refusal::none) {
      throw Error(ErrorKind::system,
                  sformat("Slurm refused {}: {}\n{} in Slurm; --resume submits the rest, and --cancel ends them",
                          quote(array.orders[0].task.name), answer.message, counted(queued(), "task")));
    }
    last_sign_of_room_ = age_;
    if (batch_size_ < SIZE_MAX / 2) batch_size_ *= 2;
    cli::Progress::erase();
    const auto end = journal_->jobs().end();
    for (auto job = std::prev(end, std::ssize(array.orders)); job != end; ++job) {
      note_queued(*job);
      out_ << job->slurm_id() << '\t' << printable(job->attempt.task.name) << '\n';
    }
    out_.flush();
    return true;
  }

  // A link to the log may be pointed elsewhere while the jobs wait, so they are given the log itself.
  Orders without_orders() const {
    Orders submission{settings_, real_log_, stop_file_};
    if (!settings_.watched_log.empty()) submission.settings.watched_log = real_log_;
    return submission;
  }

  void store_the_graph() {
    const std::shared_ptr<const OutputMap> graph = jobs_.output_map();
    if (graph && std::exchange(stored_graph_, graph) != graph) store_output_map(stop_file_, *graph);
  }

  // A limit that the user's own jobs do not fill may be 0, or be filled by the group for days, so that wait is bounded.
  bool is_worth_waiting(const Array& array, const Submission& refused) {
    if (array.orders.size() > 1) return true;
    if (!std::exchange(has_mentioned_limit_, true)) {
      cli::say(
          sformat("waiting for room under Slurm's limit on submissions ({})", split(refused.message, '\n').front()));
    }
    if (queued() > 0 || journal_->user_has_jobs(array.orders[0].task)) last_sign_of_room_ = age_;
    return age_ - last_sign_of_room_ < 10min;
  }

  void print(const Array& array) {
    const std::string id = sformat("${{job{}}}", ++printed_);
    for (size_t index = 0; index < array.orders.size(); ++index) {
      const Task& task = array.orders[index].task;
      note_queued(
          {.attempt = {task}, .job_id = id, .index = array.orders.size() > 1 ? std::optional(index) : std::nullopt});
      const CommandLine command = planned_command(array.orders[index].attempt());
      out_ << "# " << printable(task.name) << ": " << printable(command.text()) << '\n';
    }
    const std::string command = shell_words(sbatch_command(directory_, array, ""));
    out_ << sformat("job{}: {}\n{}\n", printed_, printable(command), batch_script(directory_ + "/jobs/ID.orders"));
    out_.flush();
  }

  // Result files are checked often, since they cost the controller nothing. Slurm is asked every 5 to 60 seconds.
  void look_for_ended_jobs() {
    const Micros pause = std::clamp<Micros>(age_ / 50, 100ms, kHeartbeat - 500ms);
    journal_->client().pause(pause, signals_ ? signals_->fd() : -1);
    age_ += pause;
    const bool ask_slurm = age_ - last_asked_ >= (journal_->needs_slurm() ? 5s : std::clamp<Micros>(age_ / 5, 5s, 60s));
    if (ask_slurm) last_asked_ = age_;
    ended_.splice(ended_.end(), journal_->collect(ask_slurm));
    report_ended_jobs();
  }

  // A job of an earlier run may end before the engine has come to its task. It then stays in `ended_`.
  void report_ended_jobs() {
    ended_.remove_if([this](EndedJob& job) {
      const std::string name = job.attempt.task.name;
      if (!started_.contains(name)) return false;
      no_submission_before_ = {};
      // A job of an earlier run may have skipped itself because of that run's failures, and is then submitted again.
      auto inherited = inherited_.extract(name);
      // The job's counts of the users of temp files were for the earlier run's ledger.
      if (inherited) {
        job.attempt.files.temps.clear();
        inherited.mapped().attempt.files.temps.clear();
      }
      if (inherited && job.outcome.status == Status::skipped && !reason_to_skip(job.attempt)) {
        started_.at(name).job.reset();
        unsubmitted_.push_back(inherited.mapped().attempt);
      } else {
        note_ended(std::move(job.attempt), std::move(job.outcome));
      }
      return true;
    });
  }

  void cancel_requested() {
    const auto is_chosen = [this](const std::string& name) {
      return started_.contains(name) && to_cancel_.contains(started_.at(name).task);
    };
    unsubmitted_.remove_if([&](const Attempt& attempt) {
      if (!is_chosen(attempt.task.name)) return false;
      note_ended(attempt,
                 {.status = Status::cancelled, .log_error = log_.append(cancelled_record(attempt, settings_))});
      started_.at(attempt.task.name).failed = true;
      return true;
    });
    ended_.splice(ended_.end(), journal_->cancel(is_chosen));
    to_cancel_.clear();
  }

  // The first call does nothing, so that the engine can stop and either take up or skip every task.
  void cancel_all() {
    if (!stopped_) return;
    ended_.splice(ended_.end(), journal_->cancel_all());
    report_ended_jobs();
    for (const Job& job : journal_->jobs()) {
      reports_.push_back({started_.at(job.attempt.task.name).task, Report::Event::detached});
    }
  }

  Journal* journal_;
  const Settings& settings_;
  Log& log_;
  JobSettings jobs_;
  Output out_;
  std::string real_log_ = log_behind_links(jobs_.log_path);
  std::string directory_ = state_directory(real_log_);
  std::string stop_file_ = sformat("{}/jobs/{}.stop", directory_, random_id());
  std::shared_ptr<const OutputMap> stored_graph_;
  std::optional<Signals> signals_;
  std::map<std::string, Job> inherited_;
  std::map<std::string, Started> started_;
  std::list<Attempt> unsubmitted_;
  std::list<EndedJob> ended_;
  std::vector<Report> reports_;
  std::set<TaskId> to_cancel_;
  size_t batch_size_ = SIZE_MAX;
  size_t printed_ = 0;
  Micros age_{};  // Time is counted as the sum of the pauses, so that tests need no clock.
  Micros last_asked_{};
  Micros no_submission_before_{};
  Micros last_sign_of_room_{};
  bool has_mentioned_limit_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Executor> job_executor(Journal* journal, const Settings& settings, Log& log, JobSettings jobs) {
  return std::make_unique<JobExecutor>(journal, settings, log, std::move(jobs));
}

}  // namespace tu::run
