// Writes the tasks' held output and then logs their records, because a task is done only once its output is delivered.
//
// Usually the engine hears of a task's end only after that, so a slow reader holds back the next task. With
// --keep-order any number of ended tasks may wait behind a slow task. The engine hears of their ends at once, and their
// output and records wait in one temporary file, the spool.
#include <deque>
#include <list>

#include "executors/executors.h"
#include "executors/held_output_writer.h"
#include "record/record_reader.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

// A cancelled run waits this long for a reader that has stopped reading.
constexpr Micros kReaderTimeout = 1s;
// A batch's records are logged only after all its output, so a kill can repeat at most about this much output.
constexpr off_t kLargestBatch = kMiB;
constexpr std::string_view kSpool = "a temporary file (TMPDIR says where)";

std::string rewritten(std::string_view lines, const std::function<void(Record&)>& change) {
  std::string changed;
  JsonParser parser;
  for (const std::string_view line : split(trim(lines), '\n')) {
    if (line.empty()) continue;
    Record record = parse_record(parser.parse(line));
    change(record);
    append_record(changed, record);
  }
  return changed;
}

// Returns the records' lines, with each success changed to `status`.
std::string with_ending(std::string_view lines, Status status, const std::string& reason) {
  return rewritten(lines, [&](Record& record) { record_as_undelivered(record, status, reason); });
}

// Only the driver knows the graph, so only the driver can check the files that a task was seen to read against it.
void check_edges(const OutputMap& graph, const Task& task, Outcome& outcome) {
  outcome.record = rewritten(outcome.record, [&](Record& record) {
    if (!graph.fail_for_missing_edge(task, record)) return;
    outcome.status = record.status;
    outcome.reason = split(record.error.message, '\n').front();
    outcome.basis = Basis::of(record);
  });
}

class DeliveringExecutor : public Executor {
 public:
  DeliveringExecutor(Executor& inner, Source& source, const Settings& settings, Log& log, DeliveryRules rules)
      : inner_(inner), source_(source), settings_(settings), log_(log), rules_(rules) {}

  bool has_room() override { return inner_.has_room(); }
  int cancellation() const override { return inner_.cancellation(); }
  void cancel(TaskId task, Interrupt::Cause cause) override { inner_.cancel(task, cause); }
  bool take_news() override { return inner_.take_news(); }
  void stop() override { inner_.stop(); }

  std::vector<Activity> activities() const override {
    std::vector<Activity> all = inner_.activities();
    for (size_t i = 0; i < due_.size() && !rules_.keeps_order; ++i) all.push_back({due_[i]->task, "output"});
    return all;
  }

  void start(TaskId task, Attempt attempt) override {
    attempt.passing = passing_for(attempt.task);
    attempt.returns_record = attempt.task.observe;
    inner_.start(task, std::move(attempt));
  }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    if (is_writing()) also.push_back(writer_.fd());
    constexpr int kPollMs = 50;
    if (is_writing() && gives_up_at_) timeout_ms = kPollMs;
    for (Report& report : inner_.wait(std::move(also), reports_.empty() ? timeout_ms : 0)) take(std::move(report));
    write_what_is_due();
    const std::string problem = log_records();
    for (Report& report : reports_) {
      if (!problem.empty()) report.outcome.log_error = problem;
    }
    return std::exchange(reports_, {});
  }

  void advance(Tally& tally, bool have_all_ended) override {
    if (rules_.keeps_order) release_next_in_order(have_all_ended);
    if (tally.cancellation != 0 || tally.was_cut_short) give_up_on_stalled_reader();
    write_what_is_due();
    for (const auto& held : std::exchange(unspooled_, {})) {
      if (const auto still_held = held.lock(); still_held && !still_held->is_being_written) spool(*still_held);
    }
    tally.note_system_error(log_records());
    for (; successes_to_take_back_ > 0; --successes_to_take_back_) {
      tally.take_back_success();
      tally.count(loss_->status);
    }
    if (loss_ && loss_->error) tally.note_write_error(*loss_->error);
  }

  bool has_work_left() const override { return !due_.empty(); }

 private:
  struct Held {
    TaskId task;
    bool has_succeeded;
    HeldBytes output;
    HeldBytes record;
    std::vector<Node> dependants;    // Their records must come after this task's.
    std::unique_ptr<Report> report;  // This is null if the engine has had the report.
    bool is_being_written = false;
  };
  // Says why no more output can be delivered.
  struct Loss {
    Status status;
    std::string reason;
    std::optional<Error> error;
  };

  // The output of an attempt that is retried must not be seen, so with retries it is held even with one slot.
  Passing passing_for(const Task& task) const {
    if (rules_.keeps_order) return Passing::whole_to_its_end;
    if (rules_.wants_lines) return Passing::in_lines;
    return rules_.has_one_slot && task.retries == 0 ? Passing::as_written : Passing::whole;
  }

  bool is_writing() const { return writer_.is_busy() && !loss_; }

  void take(Report report) {
    Outcome& outcome = report.outcome;
    if (const auto graph = report.attempt.task.observe ? source_.output_map() : nullptr)
      check_edges(*graph, report.attempt.task, outcome);
    if (outcome.has_lost_output) outcome.record = with_ending(outcome.record, outcome.status, outcome.reason);
    HeldOutput output = std::exchange(outcome.output, {});
    const auto held = std::make_shared<Held>(Held{report.task, outcome.status == Status::ok});
    held->record.bytes = std::exchange(outcome.record, "");
    // A retry or a --resume would print the same output again.
    const bool will_run_again = is_failure(outcome.status)
                                    ? has_retries_left(report.attempt)
                                    : outcome.status == Status::cancelled && !settings_.kept_log.empty();
    if (!is_held(report.attempt.passing) && !outcome.output_error.empty()) outcome.log_error = outcome.output_error;
    if (output.empty() || will_run_again || outcome.has_lost_output) {
      if (blockers_.contains(held->task)) note_dependants(*held);
      finish(held);
      return reports_.push_back(std::move(report));
    }
    const off_t size = output.size_of_file();
    held->output = {std::move(output.file), 0, size, std::move(output.bytes)};
    if (!rules_.keeps_order) {
      held->report = std::make_unique<Report>(std::move(report));
      return due_.push_back(held);
    }
    note_dependants(*held);
    waiting_.emplace(held->task, held);
    unspooled_.emplace_back(held);
    reports_.push_back(std::move(report));
  }

  // The log's order says which task ran after which, so a dependant's record must wait for this task's.
  void note_dependants(Held& held) {
    const std::span<const Node> dependants = source_.dependants_of(held.task);
    held.dependants.assign(dependants.begin(), dependants.end());
    for (const Node next : dependants) ++blockers_[next];
  }

  void release_next_in_order(bool have_all_ended) {
    for (const TaskId task : source_.take_ended_in_order()) {
      const auto [first, last] = waiting_.equal_range(task);
      for (auto entry = first; entry != last; ++entry) due_.push_back(entry->second);
      waiting_.erase(first, last);
    }
    if (!have_all_ended) return;
    for (const auto& [task, held] : std::exchange(waiting_, {})) due_.push_back(held);
  }

  void spool(Held& held) try {
    if (loss_) return;
    if (!spool_) spool_ = std::make_shared<Fd>(temporary_file());
    for (HeldBytes* piece : {&held.output, &held.record}) {
      const off_t start = lseek(spool_->get(), 0, SEEK_CUR);
      consume(*piece, [this](std::string_view bytes) { write_all(spool_->get(), bytes, kSpool); });
      HeldBytes moved{spool_, start, piece->length()};
      std::swap(*piece, moved);  // An assignment would not free the bytes.
    }
  } catch (const Error& error) {
    loss_ = {Status::failed, error.what(), error};
  }

  void give_up_on_stalled_reader() {
    const off_t written = writer_.bytes_written();
    if (std::exchange(written_before_, written) != written || !gives_up_at_ || !is_writing())
      gives_up_at_ = Clock::now() + kReaderTimeout;
    if (Clock::now() < *gives_up_at_) return;
    loss_ = {Status::cancelled, "its output was not being read"};
    cli::warn(
        "stdout is not being read, so the tasks whose output is held are recorded as cancelled; --resume runs them "
        "again");
  }

  void write_what_is_due() {
    while (!due_.empty()) {
      for (size_t count = loss_ ? 0 : writer_.collect(); count > 0; --count) finish_first_due();
      if (const auto& error = writer_.failure(); error && !loss_) {
        const bool is_gone = error->code() == EPIPE;
        loss_ = {is_gone ? Status::cancelled : Status::failed, is_gone ? kReaderHasGone : error->what(), error};
      }
      for (; loss_ && !due_.empty(); finish_first_due()) note_loss(*due_.front());
      if (writer_.is_busy() || due_.empty()) return;
      std::vector<HeldBytes> batch;
      off_t length = 0;
      for (auto next = due_.begin(); next != due_.end() && length < kLargestBatch; ++next) {
        (*next)->is_being_written = true;
        length += batch.emplace_back(std::move((*next)->output)).length();
      }
      writer_.start(std::move(batch));
    }
    // The thread may have been seen to write its last piece before it ended.
    if (is_writing()) writer_.collect();
  }

  static std::string text_of(const HeldBytes& piece) {
    std::string text;
    consume(piece, [&text](std::string_view bytes) { text += bytes; });
    return text;
  }

  void note_loss(Held& held) {
    if (!held.has_succeeded || !loss_) return;
    held.record = {.bytes = with_ending(text_of(held.record), loss_->status, loss_->reason)};
    if (!held.report) {
      ++successes_to_take_back_;
      return;
    }
    Outcome& outcome = held.report->outcome;
    outcome.status = loss_->status;
    outcome.reason = loss_->reason;
    outcome.reader_gone = loss_->error && loss_->status == Status::cancelled;
    if (loss_->status == Status::failed) outcome.log_error = loss_->reason;  // This prevents a retry.
  }

  void finish_first_due() {
    const std::shared_ptr<Held> held = std::move(due_.front());
    due_.pop_front();
    if (held->report) reports_.push_back(std::move(*held->report));
    finish(held);
  }

  // Queues the task's record for the log, and then the dependants' records that were waiting only for it.
  void finish(const std::shared_ptr<Held>& first) {
    for (std::list ready{first}; !ready.empty(); ready.pop_front()) {
      const Held& held = *ready.front();
      if (blockers_.contains(held.task)) {
        blocked_[held.task].push_back(ready.front());
        continue;
      }
      records_ += held.record.file ? text_of(held.record) : held.record.bytes;
      for (const Node next : held.dependants) {
        if (--blockers_[next] > 0) continue;
        blockers_.erase(next);
        if (auto released = blocked_.extract(next)) ready.splice(ready.end(), released.mapped());
      }
    }
  }

  std::string log_records() { return records_.empty() ? "" : log_.append_lines(std::exchange(records_, "")); }

  Executor& inner_;
  Source& source_;
  const Settings& settings_;
  Log& log_;
  DeliveryRules rules_;
  HeldOutputWriter writer_{settings_.stdout_to_stderr ? STDERR_FILENO : STDOUT_FILENO};
  std::deque<std::shared_ptr<Held>> due_;  // These are written in this order.
  std::vector<Report> reports_;
  std::string records_;
  std::optional<Loss> loss_;
  std::optional<Clock::time_point> gives_up_at_;
  off_t written_before_ = 0;

  // The rest serve --keep-order.
  std::multimap<TaskId, std::shared_ptr<Held>> waiting_;  // These wait for earlier tasks to end.
  std::vector<std::weak_ptr<Held>> unspooled_;
  std::shared_ptr<Fd> spool_;
  std::map<TaskId, size_t> blockers_;  // Counts each task's prerequisites whose records are still held.
  std::map<TaskId, std::list<std::shared_ptr<Held>>> blocked_;
  size_t successes_to_take_back_ = 0;  // The engine has counted these, and their output was then lost.
};

}  // namespace

std::unique_ptr<Executor> delivering_executor(Executor& inner, Source& source, const Settings& settings, Log& log,
                                              DeliveryRules rules) {
  return std::make_unique<DeliveringExecutor>(inner, source, settings, log, rules);
}

}  // namespace tu::run
