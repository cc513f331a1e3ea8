// Tests the real workers executor against fake workers, which can be lost at a chosen task.
#include "fakes.h"

namespace tu::run {
namespace {

class Workers : public ModeTest {
 protected:
  void allocate(size_t nodes, int64_t cpus_each) {
    slurm.allocation.assign(nodes, {cpus_each});
    setenv("SLURM_JOB_ID", "1", 1);
    setenv("SLURM_JOB_CPUS_PER_NODE", sformat("{}(x{})", cpus_each, nodes).c_str(), 1);
  }

  Tally run(const std::string& options, const MakeExecutor& here = {}) {
    return run_graph(options_of("--graph tasks --slurm --workers " + options + " true"),
                     here ? here : scripted(scripts), slurm);
  }

  // Returns the task's records in the form "failed:node@n1 ok@n2".
  static std::string attempts_of(std::string_view name) {
    Strings attempts;
    for (const Record& record : records_of(name)) {
      std::string& text = attempts.emplace_back(status_name(record.status));
      if (is_failure(record.status)) text += ":" + record.error.type;
      if (!record.host.empty()) text += "@" + record.host;
    }
    return join(attempts, " ");
  }
};

TEST_F(Workers, ALostWorkersRunningTasksFailByNodeAndRunElsewhere) {
  allocate(2, 2);
  replace_file("tasks", R"({"name":"a"}
                           {"name":"b"}
                           {"name":"c"}
                           {"name":"d"}
                           {"name":"last","deps":["a","b","c","d"]})");
  scripts = {{"b", {kLost}}, {"d", {kLost}}};
  EXPECT_EQ(run("").counts(), "5 ok");
  for (const char* name : {"b", "d"}) EXPECT_EQ(attempts_of(name), "failed:node@n2 ok@n1") << name;
  for (const char* name : {"a", "c", "last"}) EXPECT_EQ(attempts_of(name), "ok@n1") << name;
}

TEST_F(Workers, AFirstLossCostsNoRetry) {
  allocate(2, 1);
  replace_file("tasks", R"({"name":"a"})");
  scripts["a"] = {kLost, Status::failed};
  EXPECT_EQ(run("--retries 1").counts(), "1 ok");
  EXPECT_EQ(attempts_of("a"), "failed:node@n1 failed:scripted@n2 ok@n2");
}

TEST_F(Workers, EachLaterLossCostsARetry) {
  allocate(4, 1);
  replace_file("tasks", R"({"name":"a"})");
  scripts["a"] = {kLost, kLost, kLost};
  EXPECT_EQ(run("--retries 1").counts(), "0 ok, 1 failed");
  EXPECT_EQ(attempts_of("a"), "failed:node@n1 failed:node@n2 failed:node@n3");
}

TEST_F(Workers, LosingTheLastWorkerFailsTheRunWithARecordOfEveryTaskAndAResumeFinishesIt) {
  allocate(1, 1);
  replace_file("tasks", R"({"name":"done"}
                           {"name":"running","deps":["done"],"time":"1h"}
                           {"name":"ready","deps":["done"],"time":"1s"}
                           {"name":"blocked","deps":["running"]})");
  scripts["running"] = {kLost};
  const Tally tally = run("--resume --on-failure skip");
  EXPECT_EQ(tally.counts(), "1 ok, 2 failed, 1 skipped");
  EXPECT_EQ(tally.conclude(), 1);
  EXPECT_EQ(attempts_of("running"), "failed:node@n1 failed:node");
  EXPECT_EQ(attempts_of("ready"), "failed:node");
  EXPECT_EQ(attempts_of("blocked"), "skipped");
  EXPECT_EQ(run("--resume").counts(), "3 ok");
  EXPECT_EQ(attempts_of("done"), "ok@n1");
}

// Signals arrive just as this executor begins to wait, and it takes them as the local executor does.
class SignalledExecutor : public Executor {
 public:
  SignalledExecutor(std::unique_ptr<Executor> inner, std::vector<int> to_arrive)
      : inner_(std::move(inner)), to_arrive_(std::move(to_arrive)) {}

  void start(TaskId task, Attempt attempt) override { inner_->start(task, std::move(attempt)); }
  int cancellation() const override { return signals_.cancellation(); }

  std::vector<Report> wait(std::vector<int> also, int timeout_ms) override {
    const bool awaits_workers_starting = !also.empty();
    for (const int signal : awaits_workers_starting ? std::vector<int>() : std::exchange(to_arrive_, {})) {
      raise(signal);
      EXPECT_TRUE(signals_.take());
    }
    return inner_->wait(std::move(also), timeout_ms);
  }

 private:
  std::unique_ptr<Executor> inner_;
  std::vector<int> to_arrive_;
  Signals signals_;
};

TEST_F(Workers, EachSignalThatArrivesWhileAStepIsBeingPolledReachesEachWorkerOnce) {
  allocate(2, 1);
  replace_file("tasks", R"({"name":"step","slurm_args":["--comment=x"]})");
  const std::vector signals{SIGUSR1, SIGUSR1, SIGTERM, SIGINT};
  for (const int signal : signals) std::signal(signal, SIG_DFL);  // A shell's & starts us with SIGINT ignored.
  run("", [&](const Settings& settings, Log& log, Jobserver* jobserver) {
    return std::make_unique<SignalledExecutor>(scripted(scripts)(settings, log, jobserver), signals);
  });
  for (const char* node : {"n1", "n2"}) EXPECT_EQ(slurm.signals_by_node[node], signals) << node;
}

}  // namespace
}  // namespace tu::run
