#include "fakes.h"

#include "process/launch.h"
#include "slurm/on_node.h"

namespace tu::run {
namespace {

class ScriptedExecutor : public Executor {
 public:
  ScriptedExecutor(Scripts& scripts, const Settings& settings, Log& log)
      : scripts_(scripts), settings_(settings), log_(log) {}

  void start(TaskId task, Attempt attempt) override {
    running_.push_back({.task = task, .attempt = std::move(attempt)});
  }

  std::vector<Report> wait(std::vector<int> also, int /*timeout_ms*/) override {
    if (running_.empty()) {
      readable(also.at(0), -1);
      return {};
    }
    Report report = std::move(running_.front());
    running_.pop_front();
    const Strings& words = report.attempt.task.cmd.words;
    const bool is_srun = std::ranges::count(words, "srun") > 0;
    report.outcome = is_srun ? play_srun(words) : play_task(report.attempt);
    return {report};
  }

  int cancellation() const override { return cancellation_; }

 private:
  Status next_status(const std::string& name) const {
    const std::deque<Status>& script = scripts_[name];
    return script.empty() ? Status::ok : script.front();
  }

  Outcome play_task(const Attempt& attempt) {
    Record record = blank_record(attempt, settings_);
    record.status = next_status(record.name);
    if (!scripts_[record.name].empty()) scripts_[record.name].pop_front();
    record.start = since_epoch();
    if (settings_.notes_named_files) record.named.emplace();
    const bool ok = record.status == Status::ok;
    if (!ok) record.error = {"scripted", "the script says so"};
    if (record.status == Status::cancelled) cancellation_ = SIGTERM;
    EXPECT_EQ(log_.append(record), "");
    return {.status = record.status,
            .exit_status = ok ? 0 : 1,
            .reason = record.error.message,
            .launched = true,
            .basis = Basis::of(record)};
  }

  Outcome play_srun(const Strings& words) {
    const std::string& orders = words[words.size() - 2];
    if (next_status(read_orders(orders).orders.at(0).task.name) == Status::cancelled) cancellation_ = SIGTERM;
    run_rank(orders, 0, scripted(scripts_));
    return {cancellation_ != 0 ? Status::cancelled : Status::ok};
  }

  Scripts& scripts_;
  const Settings& settings_;
  Log& log_;
  std::deque<Report> running_;
  int cancellation_ = 0;
};

bool is_alive(const FakeSlurm::Job& job) { return is_one_of(job.state, {"PENDING", "RUNNING"}); }

bool is_named_by(const FakeSlurm::Job& job, std::string_view id) {
  return job.id == id || split(job.id, '_').front() == id;
}

}  // namespace

MakeExecutor scripted(Scripts& scripts) {
  return [&scripts](const Settings& settings, Log& log, Jobserver* /*jobserver*/) {
    return std::make_unique<ScriptedExecutor>(scripts, settings, log);
  };
}

std::string FakeSlurm::Job::option(std::string_view name) const {
  for (const std::string& word : command) {
    if (word.starts_with(sformat("--{}=", name))) return word.substr(name.size() + 3);
  }
  return "";
}

Submission FakeSlurm::submit(const Strings& command, const std::string& script) {
  ++submissions;
  if (!refusals.empty()) {
    const Refusal refusal = refusals.front();
    refusals.pop_front();
    return {.refusal = refusal, .message = "not now"};
  }
  const std::string orders(trim(split(script, ' ').back()));
  const size_t count = read_orders(orders).orders.size();
  const size_t queued = count + std::ranges::count_if(jobs, is_alive);
  if (queued > most_queued) return {.refusal = Refusal::limit, .message = "QOSMaxSubmitJobPerUserLimit"};
  most_seen_queued = std::max(most_seen_queued, queued);
  const std::string id = std::to_string(jobs.size() + 1);
  for (size_t index = 0; index < count; ++index) {
    jobs.push_back({count > 1 ? sformat("{}_{}", id, index) : id, orders, index, command});
  }
  return {.job_id = id, .cluster = own_cluster};
}

std::optional<JobTable> FakeSlurm::queue(const std::string& cluster) {
  JobTable table;
  if (cluster != own_cluster) return table;
  for (const Job& job : jobs) table[job.id] = {job.state, job.option("comment")};
  return table;
}

void FakeSlurm::cancel(const std::string& cluster, const Strings& job_ids) {
  for (Job& job : jobs) {
    for (const std::string& id : job_ids) {
      if (cluster == own_cluster && is_alive(job) && is_named_by(job, id)) job.state = "CANCELLED";
    }
  }
}

bool FakeSlurm::may_start(const Job& job) const {
  const std::string dependency = job.option("dependency");
  for (const std::string_view id : split(dependency, ':')) {
    if (std::ranges::any_of(jobs, [id](const Job& other) { return is_alive(other) && is_named_by(other, id); }))
      return false;
  }
  return job.state == "PENDING";
}

// A job that leaves its records to a driver stays RUNNING, until the test says why Slurm ended it.
void FakeSlurm::run(Job& job) {
  const int status = run_job(job.orders, job.index, scripted(scripts_));
  job.state = !read_result(stem_of(job.orders, job.index)) ? "RUNNING" : status == 0 ? "COMPLETED" : "FAILED";
}

void FakeSlurm::pause(Micros /*time*/, int fd) {
  if (++pauses_ > 10'000) throw std::logic_error("the driver waits for ever");
  const auto job = std::ranges::find_if(jobs, [this](const Job& each) { return may_start(each); });
  if (job == jobs.end()) return;
  run(*job);
  // A script's "cancelled" stands for an interrupt of the driver that follows the job.
  if (job->state == "RUNNING" && fd >= 0) raise(SIGTERM);
}

ModeTest::ModeTest() { sigprocmask(SIG_BLOCK, nullptr, &mask_); }

ModeTest::~ModeTest() {
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
  unsetenv("SLURM_JOB_ID");
  unsetenv("SLURM_JOB_CPUS_PER_NODE");
}

Options ModeTest::options_of(const std::string& line) {
  const std::string whole = "run-task --log log " + line;
  Strings words;
  for (const std::string_view word : split(whole, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }

  return parse_options(static_cast<int>(words.size()), pointers_to(words).data()).value_or(Options());
}

std::vector<Record> ModeTest::records_of(std::string_view name) {
  std::vector<Record> records;
  RecordReader(true).read("log", [&](const Record& record) {
    if (record.name == name) records.push_back(record);
  });
  return records;
}

std::string ModeTest::statuses_of(std::string_view name) {
  std::vector<std::string_view> statuses;
  for (const Record& record : records_of(name)) statuses.push_back(status_name(record.status));
  return join(statuses, " ");
}

Tally ModeTest::run_as_jobs(const std::string& more_options) {
  testing::internal::CaptureStdout();
  const std::shared_ptr<void> release(nullptr, [this](void*) { printed = testing::internal::GetCapturedStdout(); });
  return run_graph(options_of("--graph tasks --slurm " + more_options + " true"), scripted(scripts), slurm);
}

}  // namespace tu::run
