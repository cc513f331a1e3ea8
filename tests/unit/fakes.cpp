#include "fakes.h"

#include "process/launch.h"
#include "slurm/on_node.h"
#include "workers/frames.h"

namespace tu::run {
namespace {

// Takes the attempt's status from the front of its task's script.
Record scripted_record(Scripts& scripts, const Attempt& attempt, const Settings& settings) {
  Record record = blank_record(attempt, settings);
  std::deque<Status>& script = scripts[record.name];
  record.status = script.empty() ? Status::ok : script.front();
  if (!script.empty()) script.pop_front();
  record.start = since_epoch();
  if (settings.notes_named_files) record.named.emplace();
  if (record.status != Status::ok) record.error = {"scripted", "the script says so"};
  return record;
}

Outcome scripted_outcome(const Record& record) {
  return {.status = record.status,
          .exit_status = record.status == Status::ok ? 0 : 1,
          .reason = record.error.message,
          .launched = true,
          .basis = Basis::of(record)};
}

class ScriptedExecutor : public Executor {
 public:
  ScriptedExecutor(Scripts& scripts, const Settings& settings, Log& log)
      : scripts_(scripts), settings_(settings), log_(log) {}

  void start(TaskId task, Attempt attempt) override {
    running_.push_back({.task = task, .attempt = std::move(attempt)});
  }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    if (running_.empty()) {
      if (!also.empty()) readable(also[0], timeout_ms);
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
    const Record record = scripted_record(scripts_, attempt, settings_);
    if (record.status == Status::cancelled) cancellation_ = SIGTERM;
    EXPECT_EQ(log_.append(record), "");
    return scripted_outcome(record);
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

FakeSlurm::~FakeSlurm() {
  for (std::thread& worker : workers_) worker.join();
}

WorkerStep FakeSlurm::start_worker(const Strings& /*srun_command*/, int /*lock*/) {
  Pipe input = make_pipe();
  Pipe output = make_pipe();
  workers_.emplace_back([this, node = workers_.size() % allocation.size(), its_input = std::move(input.read),
                         its_output = std::move(output.write)] { play_worker(node, its_input, its_output); });
  return {.to_worker = std::move(input.write), .from_worker = std::move(output.read)};
}

void FakeSlurm::play_worker(size_t node, const Fd& input, const Fd& output) {
  const auto send = [&output](FrameType type, const auto& body) {
    std::string line;
    append_frame(line, type, body);
    write_all(output.get(), line, "the driver");
  };
  const std::string host = sformat("n{}", node + 1);
  int64_t free_cpus = allocation[node].cpus;
  send(FrameType::hello, Hello{host, sformat("1.{}", node), {.cpus = free_cpus, .mem = kGiB}});
  Settings settings;
  for (FrameBuffer frames; frames.read_from(input.get());) {
    while (const auto frame = frames.next()) {
      const std::lock_guard lock(workers_mutex_);
      if (frame->type == FrameType::finish) return;
      if (frame->type == FrameType::settings) settings = wire::decode<Settings>(frame->body);
      if (frame->type == FrameType::signal) signals_by_node[host].push_back(wire::decode<int>(frame->body));
      if (frame->type != FrameType::start) continue;
      const auto [task, attempt] = wire::decode<Start>(frame->body);
      Record record = scripted_record(scripts_, attempt, settings);
      if (record.status == kLost && --free_cpus == 0) return;
      if (record.status == kLost) continue;
      record.host = host;
      Outcome outcome = scripted_outcome(record);
      append_record(outcome.record, record);
      send(FrameType::ended, Ended{task, outcome});
    }
  }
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
