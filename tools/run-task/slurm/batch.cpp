#include "slurm/batch.h"

#include <algorithm>
#include <thread>
#include <unordered_map>

#include "base/format.h"
#include "base/ids.h"
#include "base/output.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/progress.h"
#include "driver/resume.h"
#include "driver/skip_records.h"
#include "signals.h"
#include "slurm/arrays.h"
#include "slurm/journal.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

void cancel_and_record(Journal& journal, const std::function<void(Journal::Settled&)>& on_settled) {
  journal.cancel_all();
  for (auto pause = 250ms; !journal.outstanding().empty(); pause *= 2) {
    if (pause > 64s) return cli::warn("some jobs are still ending; --cancel or --resume will record them");
    std::this_thread::sleep_for(pause);
    for (Journal::Settled& settled : journal.collect(true)) on_settled(settled);
  }
}

class BatchRun {
 public:
  // With no journal, it only prints what it would submit.
  BatchRun(const Plan& plan, const Options& options, Journal* journal, Log* log)
      : plan_(plan),
        options_(options),
        journal_(journal),
        log_(log),
        tasks_(plan.size()),
        directory_(state_directory(options.log)),
        stop_file_(sformat("{}/jobs/{}.stop", directory_, random_id())),
        most_outstanding_(options.wait && options.slots ? static_cast<size_t>(*options.slots) : SIZE_MAX) {
    for (Node task = 0; task < plan.size(); ++task) {
      for (const Node next : plan.successors()[task]) tasks_[next].before.push_back(task);
    }
  }

  Tally run() {
    if (journal_ != nullptr) journal_->collect(true);
    if (options_.resume) resume();
    if (journal_ != nullptr && !options_.resume && !journal_->outstanding().empty()) {
      throw Error(
          ErrorKind::system,
          "jobs of an earlier run on this log are still in Slurm; --resume takes them up, and --cancel ends them");
    }
    if (journal_ != nullptr) journal_->tidy();
    total_ = static_cast<size_t>(
        std::ranges::count_if(tasks_, [](const Tracked& task) { return task.state != State::passed; }));
    submit_what_can_be();
    if (options_.wait && journal_ != nullptr) follow();
    return tally_;
  }

 private:
  enum class State : uint8_t { waiting, submitted, passed, blocked };  // the last two as its dependants see it
  struct Tracked {
    State state = State::waiting;
    bool may_be_resubmitted = false;
    std::vector<Node> before;
    Prerequisite as_prerequisite;
    std::string slurm_id;
  };

  void mark_submitted(const Job& job, const std::string& stem, const std::string& slurm_id) {
    Tracked& task = tasks_[plan_.find(job.task.name).value_or(0)];
    task.state = State::submitted;
    task.may_be_resubmitted = job.attempt <= job.task.retries;
    task.as_prerequisite = {job.task.name, stem, job.task.on_failure};
    task.slurm_id = slurm_id;
  }

  void resume() {
    std::vector<LastAttempt> attempts = read_last_attempts(options_.log, plan_);
    for (const Submitted& alive : journal_ != nullptr ? journal_->outstanding() : std::list<Submitted>()) {
      const auto task = plan_.find(alive.job.task.name);
      if (!task || spec_of(plan_.task(*task)) != spec_of(alive.job.task)) {
        throw data_error(sformat("job {} runs {}, which has since changed; --cancel it first", alive.slurm_id(),
                                 quote(alive.job.task.name)));
      }
      attempts[*task].status = Status::unknown;
      mark_submitted(alive.job, alive.stem, alive.slurm_id());
    }
    const std::vector<bool> finished = finished_tasks(plan_, attempts, options_.redo);
    for (Node task = 0; task < plan_.size(); ++task) {
      if (finished[task]) tasks_[task].state = State::passed;
      if (attempts[task].status != Status::timeout && attempts[task].status != Status::oom) continue;
      // A retry that no driver was there to make.
      Job job{plan_.task(task)};
      const int made = attempts[task].attempt;
      if (made > job.task.retries) continue;
      while (job.attempt <= made) prepare_retry(job, attempts[task].status, options_.settings.retry_grow);
      retries_.emplace(task, std::move(job));
    }
  }

  Job job_for(Node task) const {
    const auto retry = retries_.find(task);
    return retry != retries_.end() ? retry->second : Job{plan_.task(task)};
  }

  // While we follow, what depends on a task that we may submit again is held back until that is settled.
  bool can_be_submitted(const Tracked& task) const {
    return task.state == State::waiting && std::ranges::all_of(task.before, [this](Node before) {
             return tasks_[before].state == State::passed ||
                    (tasks_[before].state == State::submitted && !(options_.wait && tasks_[before].may_be_resubmitted));
           });
  }

  Candidate candidate_for(Node task) const {
    Candidate candidate{{job_for(task)}};
    for (const Node before : tasks_[task].before) {
      if (tasks_[before].state != State::submitted) continue;
      candidate.order.prerequisites.push_back(tasks_[before].as_prerequisite);
      if (!tasks_[before].slurm_id.empty()) candidate.after.push_back(tasks_[before].slurm_id);
    }
    std::ranges::sort(candidate.after);
    return candidate;
  }

  // A level at a time, since a job must name the ids of its prerequisites.
  void submit_what_can_be() {
    std::vector<Node> level;
    for (Node task = 0; task < plan_.size(); ++task) level.push_back(task);
    while (!level.empty() && !stopped_) {
      std::erase_if(level, [this](Node task) { return !can_be_submitted(tasks_[task]); });
      const size_t outstanding = journal_ != nullptr ? journal_->outstanding().size() : 0;
      level.resize(std::min(level.size(), most_outstanding_ - std::min(most_outstanding_, outstanding)));
      std::vector<Candidate> candidates;
      std::vector<Node> next;
      for (const Node task : level) {
        candidates.push_back(candidate_for(task));
        next.insert(next.end(), plan_.successors()[task].begin(), plan_.successors()[task].end());
      }
      if (largest_array_ == 0 && level.size() > 1) largest_array_ = journal_ != nullptr ? largest_array() : 1001;
      for (Array& array : form_arrays(std::move(candidates), std::max<size_t>(largest_array_, 1))) {
        if (!submit(std::move(array))) return;
      }
      std::ranges::sort(next);
      next.erase(std::unique(next.begin(), next.end()), next.end());
      level = std::move(next);
    }
  }

  // False if a limit on submissions says to wait.
  bool submit(Array array) {
    const size_t count = array.orders.size();
    if (journal_ == nullptr) return print(array), true;
    if (heed_signals()) return false;
    try {
      const auto entered =
          journal_->submit({options_.settings, absolute_path(options_.log), stop_file_, std::move(array.orders)},
                           array.options, array.comment);
      cli::Progress::erase();
      for (const Submitted* each : entered) {
        mark_submitted(each->job, each->stem, each->slurm_id());
        out_ << each->slurm_id() << '\t' << printable(each->job.task.name) << '\n';
      }
      out_.flush();
      return true;
    } catch (const Journal::Refused& error) {
      const size_t outstanding = journal_->outstanding().size();
      if (error.refusal != Refusal::limit || !options_.wait) {
        throw Error(ErrorKind::system, sformat("{}\n{} in Slurm; --resume submits the rest, and --cancel ends them",
                                               error.what(), counted(outstanding, "task")));
      }
      most_outstanding_ = std::max<size_t>(outstanding + count / 2, 1);
      if (count == 1) not_before_ = Clock::now() + 10s;
      return false;
    }
  }

  void print(const Array& array) {
    const std::string id = sformat("${{job{}}}", ++printed_);
    for (size_t i = 0; i < array.orders.size(); ++i) {
      const Job& job = array.orders[i].job;
      mark_submitted(job, "", array.orders.size() > 1 ? sformat("{}_{}", id, i) : id);
      out_ << "# " << printable(job.task.name) << ": " << printable(job.task.cmd.text()) << '\n';
    }
    out_ << sformat(
        "job{}: {}\n{}\n", printed_,
        printable(shell_words(sbatch_command(directory_, array.orders.size(), array.options, array.comment))),
        batch_script(directory_ + "/jobs/ID.orders"));
    out_.flush();
  }

  bool heed_signals() {
    while (const auto interrupt = signals_ ? signals_->take() : std::nullopt) {
      if (cancels(interrupt->signal)) tally_.cancellation = interrupt->signal;
    }
    return tally_.cancellation != 0;
  }

  void settle(Journal::Settled& settled) {
    const Node number = plan_.find(settled.submitted.job.task.name).value_or(0);
    Tracked& task = tasks_[number];
    Job& job = settled.submitted.job;
    Outcome& outcome = settled.outcome;
    if (outcome.reason.empty()) outcome.reason = status_name(outcome.status);
    // An earlier run's job may have been skipped for that run's failures.
    const bool worth_repeating =
        settled.submitted.adopted && outcome.status == Status::skipped && tally_.cancellation == 0;
    if (worth_repeating || tally_.settle(job, outcome, options_.settings, settled.by_slurm && !stopped_)) {
      retries_[number] = std::move(job);
      task.state = State::waiting;
      return;
    }
    const bool ran = outcome.status != Status::skipped;
    task.state = outcome.status == Status::ok || (ran && job.task.on_failure == OnFailure::ignore) ? State::passed
                                                                                                   : State::blocked;
    if (task.state == State::blocked && ran && job.task.on_failure == OnFailure::stop) {
      stopped_ = true;
      try_open(stop_file_, O_WRONLY | O_CREAT);
    }
  }

  // Results are looked for often, since they cost the controller nothing. Slurm is asked every 5 to 60 seconds.
  void follow() {
    const Clock::time_point start = Clock::now();
    Clock::time_point last_asked = start;
    cli::Progress progress;
    const auto has_more = [this] {
      return !stopped_ && std::ranges::any_of(tasks_, [this](const Tracked& task) { return can_be_submitted(task); });
    };
    while (!heed_signals() && (!journal_->outstanding().empty() || has_more())) {
      const Micros age = micros(Clock::now() - start);
      readable(signals_->fd(), static_cast<int>(std::clamp<Micros>(age / 50, 100ms, 5s).count() / 1000));
      const bool ask =
          Clock::now() - last_asked >= (journal_->needs_slurm() ? 5s : std::clamp<Micros>(age / 5, 5s, 60s));
      if (ask) last_asked = Clock::now();
      for (Journal::Settled& settled : journal_->collect(ask)) settle(settled);
      if (Clock::now() >= not_before_) submit_what_can_be();
      if (progress.due())
        progress.show(sformat("{}/{} done ({}), {} in Slurm", tally_.finished(), total_, tally_.counts(),
                              journal_->outstanding().size()));
    }
    if (tally_.cancellation != 0) cancel_and_record(*journal_, [this](Journal::Settled& settled) { settle(settled); });
    for (const Node number : topological_order(plan_.successors())) {
      Tracked& task = tasks_[number];
      if (task.state != State::waiting) continue;
      const auto cause =
          std::ranges::find(task.before, State::blocked, [this](Node before) { return tasks_[before].state; });
      tally_.broke(log_->append(cause == task.before.end()
                                    ? stopped_record(job_for(number), options_.settings)
                                    : dependant_record(job_for(number), options_.settings, plan_.name(*cause))));
      tally_.skipped(1);
      task.state = State::blocked;
    }
    journal_->tidy();
  }

  const Plan& plan_;
  const Options& options_;
  Journal* journal_;
  Log* log_;
  std::vector<Tracked> tasks_;
  std::string directory_;
  std::string stop_file_;
  size_t most_outstanding_;
  std::optional<Signals> signals_ = options_.wait ? std::make_optional<Signals>() : std::nullopt;
  std::unordered_map<Node, Job> retries_;
  Clock::time_point not_before_;
  Output out_;
  Tally tally_;
  size_t total_ = 0;
  size_t largest_array_ = 0;
  size_t printed_ = 0;
  bool stopped_ = false;
};

}  // namespace

Tally run_as_jobs(const Plan& plan, Options& options) {
  if (options.dry_run) return BatchRun(plan, options, nullptr, nullptr).run();
  Log log = Log::open(options.log);
  const DriverLock lock(options.log, log, true);
  Journal journal(options.log, log);
  return BatchRun(plan, options, &journal, &log).run();
}

Tally cancel_run(const Options& options) {
  if (!is_directory(state_directory(options.log)))
    throw data_error({options.log}, "nothing has been submitted for this log");
  Log log = Log::open(options.log);
  const DriverLock lock(options.log, log, true);
  Journal journal(options.log, log);
  journal.collect(true);
  cli::say("cancelling " + counted(journal.outstanding().size(), "task"));
  cancel_and_record(journal, [](Journal::Settled&) {});
  journal.tidy();
  return {};
}

}  // namespace tu::run
