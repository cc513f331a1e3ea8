#include "engine/engine.h"

#include <algorithm>
#include <set>

#include "engine/deadline.h"
#include "engine/unmatched_patterns.h"
#include "fingerprint/file_clock.h"
#include "resume/facts.h"
#include "sys/ids.h"
#include "task/disk_matches.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// The shortest of some timeouts, in which -1 means never.
int soonest(std::initializer_list<int> timeouts) {
  return std::min(timeouts, [](int a, int b) { return static_cast<unsigned>(a) < static_cast<unsigned>(b); });
}

// A retry gets the whole of its input, or is not made.
bool has_read_a_pipe(const Report& ended) {
  const Task& task = ended.attempt.task;
  for (const std::string& path : ended.outcome.launched ? task.inputs + task.implied_inputs() : Strings()) {
    if (!is_stream(from_cwd(task.cwd, path))) continue;
    cli::say(
        sformat("{}: no retry is made, because its input {} cannot be read twice", printable(task.name), quote(path)));
    return true;
  }
  return false;
}

bool may_have_recorded_new_files(const Report& ended) {
  const Basis& basis = ended.outcome.basis;
  const auto has_a_new_one = [now = since_epoch()](const Fingerprints& prints) {
    return std::ranges::any_of(prints,
                               [now](const Fingerprint& it) { return it.mtime && is_within_a_tick(*it.mtime, now); });
  };
  return ended.attempt.task.has_files() || (basis.named && has_a_new_one(*basis.named)) ||
         (basis.observed && (has_a_new_one(basis.observed->read) || has_a_new_one(basis.observed->examined)));
}

class Engine {
 public:
  explicit Engine(const Run& run) : run_(run), source_(run.source), executor_(run.executor), queue_(run.capacity) {}

  Tally run() {
    const bool shows_progress = run_.progress != nullptr && run_.progress->enabled();
    const int progress_ms = shows_progress ? static_cast<int>(cli::Progress::kInterval.count()) : -1;
    source_.note_forced(notes_);
    for (;;) {
      flush_notes();
      source_.advance(tally_, running_.size());
      follow_deadline();
      start_what_fits();
      if (obey(live_status_.update())) continue;
      executor_.advance(tally_, false);
      if (tally_.is_interrupted()) stop("");
      std::vector<int> awaited = source_.awaited();
      if (tally_.cancellation != 0 || tally_.was_cut_short) awaited.clear();
      if (running_.empty() && awaited.empty()) {
        executor_.advance(tally_, true);
        if (!executor_.has_work_left()) break;
      }
      const int timeout_ms = soonest({progress_ms, source_.milliseconds_to_wait(), live_status_.milliseconds_to_wait(),
                                      wind_down_.milliseconds_to_wait()});
      const std::vector<Report> reports = executor_.wait(std::move(awaited), timeout_ms);
      tally_.cancellation = executor_.cancellation();
      if (executor_.take_news()) live_status_.note_news();
      for (const Report& report : reports) handle(report);
      if (shows_progress && run_.progress->due()) show_progress();
    }
    source_.close(tally_);
    if (run_.warns_of_patterns) unmatched_.warn();
    if (!tally_.system_error) notes_.remove();
    // A write in this tick of the clock could leave a file looking as it was recorded.
    if (run_.notes_starts && may_have_recorded_new_files_) await_the_file_clock();
    return tally_;
  }

 private:
  bool may_start_more() const { return !stopped_ && !tally_.is_interrupted(); }

  void flush_notes() try { notes_.flush(); } catch (const Error& error) {
    tally_.note_system_error(error.what());
  }

  void mention_idle_gpus() {
    const int64_t idle = has_mentioned_gpus_ || capacity_.gpus == 0 ? 0 : queue_.gpus_idle_for_want_of_cpus();
    if (idle == 0 || !run_.slots_are_cpus) return;
    has_mentioned_gpus_ = true;
    cli::warn(
        sformat("{} of {} stand idle while tasks wait for one of {}; -j{} would use them, for tasks with no --cpus",
                idle, counted(capacity_.gpus, "GPU"), counted(capacity_.slots, "CPU"), std::ssize(running_) + idle));
  }

  void enqueue(ReadyTask task, Clock::time_point now) {
    if (run_.count_capacity && !task.needs.fits_in(capacity_)) {
      Amounts more = run_.count_capacity();
      more.add(capacity_, -1);
      capacity_.add(more);
      queue_.add_capacity(more);
    }
    task.since = now;
    queue_.push(task);
    live_status_.set_state(task.id, static_cast<char>(kReady + task.needs.kinds()));
  }

  // The end of a task that is refused may make others ready.
  void take_from_source() {
    for (bool has_more = true; has_more && may_start_more();) {
      const std::vector<ReadyTask> ready = source_.take_ready();
      const Clock::time_point now = Clock::now();
      for (const ReadyTask& task : ready) enqueue(task, now);
      source_.note_forced(notes_);
      const std::vector<Refused> refusals = source_.take_refused();
      for (const Refused& refused : refusals) refuse(refused);
      has_more = !refusals.empty();
    }
  }

  void refuse(const Refused& refused) {
    const Record& record = refused.record;
    if (refused.was_counted_ok) tally_.take_back_success();
    if (is_failure(record.status)) cli::say(sformat("{}: {}", printable(record.name), record.error.message));
    give_up(refused.task, record, refused.skip);
  }

  void start_what_fits() {
    take_from_source();
    const Clock::time_point now = Clock::now();
    std::optional<ReadyTask> task;
    while (may_start_more() && (task = queue_.next()) && executor_.has_room()) start(*task, now);
    if (!may_start_more()) return;
    if (!task) mention_idle_gpus();
    const int shortages = task ? kLacksSlot : queue_.shortages();
    shortage_clock_.note(shortages, now);
    live_status_.set_shortages(shortages);
  }

  void start(const ReadyTask& task, Clock::time_point now) {
    Attempt attempt = next_attempt(task.id);
    if (!wind_down_.allows(attempt.task.resources.time)) {
      queue_.start(task);
      queue_.finish(task);
      return give_up(task.id, overdue_record(attempt, run_.settings));
    }
    // On a Slurm node, the wait was the driver's.
    if (!run_.is_on_a_node || retries_.contains(task.id)) {
      attempt.waited = micros(std::max(now, task.since) - task.since);
      attempt.waited_for = shortage_clock_.longest(task.needs.kinds(), task.since, now);
    }
    try {
      if (executor_.needs_start_notes()) {
        if (attempt.id.empty()) attempt.id = random_id();
        notes_.note_start(attempt, run_.settings);
      }
      executor_.start(task.id, std::move(attempt));
    } catch (const Error& error) {
      return tally_.note_system_error(error.what());
    }
    retries_.erase(task.id);
    queue_.start(task);
    running_[task.id] = task;
    source_.started(task.id);
    live_status_.set_state(task.id, kStarted);
  }

  // Records the end of a task that is neither running nor in the queue.
  void give_up(TaskId task, const Record& record, Skip skipped = Skip::dependants) {
    tally_.note_system_error(run_.log.append(record));
    tally_.out_of_time = tally_.out_of_time || record.error.type == "deadline";
    retries_.erase(task);
    source_.started(task);
    conclude(task, record.name, {.status = record.status}, skipped);
  }

  // Carries out the requests of --cancel, and returns whether there were any.
  bool obey(const CancelRequests& requests) {
    if (requests.all) cut_short(Interrupt::Cause::request);
    std::set<TaskId> unstarted;
    for (const TaskId task : requests.tasks) {
      if (!running_.contains(task)) {
        unstarted.insert(task);
      } else if (cancelled_.insert(task).second) {
        executor_.cancel(task, Interrupt::Cause::request);
      }
    }
    if (!unstarted.empty()) queue_.remove_if([&](const ReadyTask& task) { return unstarted.contains(task.id); });
    for (const TaskId task : unstarted) {
      if (live_status_.state(task) != kOver) give_up(task, cancelled_record(next_attempt(task), run_.settings));
    }
    return requests.all || !requests.tasks.empty();
  }

  void cut_short(Interrupt::Cause cause) {
    tally_.was_cut_short = true;
    stop("");
    for (const auto& [task, its] : running_) {
      cancelled_.insert(task);
      executor_.cancel(task, cause);
    }
  }

  void follow_deadline() {
    const WindDown::Phase phase = wind_down_.phase();
    if (std::exchange(phase_, phase) == phase) return;
    tally_.out_of_time = true;
    cut_short(Interrupt::Cause::deadline);
  }

  Attempt next_attempt(TaskId task) const {
    const auto retry = retries_.find(task);
    return retry != retries_.end() ? retry->second : source_.first_attempt(task);
  }

  void handle(const Report& report) {
    if (report.event != Report::Event::ended) {
      notes_.note_submitted(source_.name_of(report.task));
      source_.release(report.task);
    }
    if (report.event == Report::Event::queued) return;
    const ReadyTask task = running_.extract(report.task).mapped();
    queue_.finish(task);
    live_status_.set_state(task.id, kOver);
    if (report.event == Report::Event::ended) follow_policy(task, report);
  }

  void follow_policy(ReadyTask task, const Report& ended) {
    const Outcome& outcome = ended.outcome;
    tally_.reader_gone = tally_.reader_gone || outcome.reader_gone;
    unmatched_.note(ended.attempt.task, outcome);
    may_have_recorded_new_files_ = may_have_recorded_new_files_ || may_have_recorded_new_files(ended);
    Decision decision = after_attempt(ended.attempt, outcome.status, run_.settings.retry_grow);
    if (decision.retry && !outcome.basis.left.empty()) decision.retry->files.left = outcome.basis.left;
    const bool was_cancelled = cancelled_.erase(task.id) > 0 && outcome.status != Status::ok;
    const bool is_retried = decision.retry && !was_cancelled && may_start_more() && outcome.log_error.empty() &&
                            !outcome.may_still_run && !has_read_a_pipe(ended) && run_.may_retry(*decision.retry);
    const Attempt* retry = is_retried ? &*decision.retry : nullptr;
    run_.on_attempt_end(ended, retry);
    tally_.note_system_error(outcome.log_error);
    if (retry != nullptr) {
      if (task.needs.mem > 0) task.needs.mem = std::min(retry->task.resources.mem.value_or(0), capacity_.mem);
      enqueue(task, Clock::now());
      retries_[task.id] = *retry;
      return;
    }
    // The attempt's record has told whoever waits for this task that another follows.
    if (decision.retry && !tally_.system_error) {
      tally_.note_system_error(run_.log.append(stopped_record(*decision.retry, run_.settings)));
    }
    conclude(task.id, ended.attempt.task.name, outcome, was_cancelled ? Skip::dependants : decision.skip);
  }

  void conclude(TaskId task, const std::string& name, const Outcome& outcome, Skip skipped) {
    tally_.count(outcome.status);
    live_status_.set_state(task, kOver);
    skip(source_.finish(task, outcome, skipped), dependant_record, name);
    if (skipped >= Skip::everything) stop(name);
    if (skipped != Skip::running_too) return;
    for (const auto& [other, its] : running_) {
      if (cancelled_.insert(other).second) executor_.cancel(other, Interrupt::Cause::failure);
    }
  }

  // `cause` is the name of the task that failed, if any did.
  void stop(std::string_view cause) {
    if (std::exchange(stopped_, true)) return;
    queue_.clear();
    executor_.stop();
    std::vector<TaskId> tasks = source_.stop();
    for (const auto& [task, retry] : retries_) tasks.push_back(task);
    skip(tasks, phase_ == WindDown::Phase::working ? stopped_record : overdue_record, cause);
  }

  void skip(const std::vector<TaskId>& tasks, decltype(stopped_record) record_of, std::string_view cause) {
    constexpr size_t kLargestAppend = 60'000;
    std::string lines;
    for (const TaskId task : tasks) {
      Attempt attempt = next_attempt(task);
      if (executor_.has_inherited(attempt.task)) {
        executor_.start(task, std::move(attempt));
        running_[task] = {task};
        continue;
      }
      tally_.count(Status::skipped);
      live_status_.set_state(task, kOver);
      // A log that has failed would send them all to stderr, where they would bury the records that matter.
      if (!tally_.system_error) append_record(lines, record_of(attempt, run_.settings, cause));
      if (lines.size() > kLargestAppend) tally_.note_system_error(run_.log.append_lines(std::exchange(lines, "")));
    }
    if (!lines.empty()) tally_.note_system_error(run_.log.append_lines(lines));
  }

  void show_progress() {
    const auto total = source_.size();
    run_.progress->show(sformat("{}{} done ({}), {}", tally_.finished, total ? sformat("/{}", *total) : "",
                                tally_.counts(), executor_.describe(running_.size(), source_.time_left())));
  }

  const Run& run_;
  Source& source_;
  Executor& executor_;
  Amounts capacity_ = run_.capacity;
  ReadyQueue queue_;
  std::map<TaskId, ReadyTask> running_;
  std::map<TaskId, Attempt> retries_;  // the retries that wait in the queue
  Tally tally_;
  UnmatchedPatterns unmatched_;
  LiveStatus live_status_{run_.settings.watched_log, source_, [this] { return executor_.activities(); },
                          !run_.is_on_a_node};
  StartNotes notes_{run_.notes_starts ? run_.settings.kept_log : ""};
  ShortageClock shortage_clock_;
  WindDown wind_down_{run_.settings};
  WindDown::Phase phase_ = WindDown::Phase::working;
  std::set<TaskId> cancelled_;  // on request, and still running
  bool stopped_ = false;
  bool has_mentioned_gpus_ = false;
  bool may_have_recorded_new_files_ = false;
};

}  // namespace

void say_failure(const Report& ended, const Attempt* retry) {
  for (const std::string& warning : ended.outcome.warnings)
    cli::warn(printable(ended.attempt.task.name) + ": " + warning);
  if (!is_failure(ended.outcome.status)) return;
  const std::string sequel = retry != nullptr ? sformat("; attempt {} follows", retry->number) : "";
  cli::say(sformat("{}: {}{}", printable(ended.attempt.task.name), ended.outcome.reason, sequel));
}

Tally run_to_the_end(const Run& run) { return Engine(run).run(); }

}  // namespace tu::run
