// run-task's modes, with an executor that starts no process and a Slurm that needs no daemon.
#pragma once

#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

#include "cli/modes.h"
#include "support.h"

namespace tu::run {

// Holds how each task ends, each time that it runs. A task whose script has run out succeeds.
using Scripts = std::map<std::string, std::deque<Status>>;

// On a fake worker, an attempt with this status never ends. The worker is lost once such attempts fill its CPUs.
constexpr Status kLost = Status::unknown;

// The executor ends one attempt at each wait(), the earliest first, and logs its record. It plays an srun by running
// the rank.
MakeExecutor scripted(Scripts& scripts);

// Runs one job at each pause(), in this process, once the jobs that it waits for have ended.
// Each worker is a thread, which exchanges real frames with the driver.
class FakeSlurm : public SlurmClient {
 public:
  struct Job {
    std::string id;
    std::string orders;
    size_t index = 0;
    Strings command;
    std::string state = "PENDING";

    std::string option(std::string_view name) const;
  };

  explicit FakeSlurm(Scripts& scripts) : scripts_(scripts) {}
  ~FakeSlurm() override;

  Submission submit(const Strings& command, const std::string& script) override;
  std::optional<JobTable> queue(const std::string& cluster) override;
  JobTable accounts(const std::string& /*cluster*/, const Strings& /*job_ids*/) override { return {}; }
  void cancel(const std::string& cluster, const Strings& job_ids) override;
  std::string end_time(const std::string& /*job_id*/) override { return "NONE"; }
  size_t largest_array() override { return 1001; }
  bool has_step(const std::string& /*step_id*/) override { return false; }
  bool can_start_step() override { return true; }
  std::vector<AllocatedNode> nodes() override { return allocation; }
  WorkerStep start_worker(const Strings& srun_command, int lock) override;
  Micros time_to_end_a_step() const override { return {}; }
  void pause(Micros time, int fd) override;
  // Runs the job as it would run with no driver.
  void run(Job& job);

  std::deque<Job> jobs;
  std::deque<Refusal> refusals;  // for the next submissions
  std::string own_cluster;
  size_t most_queued = SIZE_MAX;
  size_t most_seen_queued = 0;
  size_t submissions = 0;
  std::vector<AllocatedNode> allocation;  // its nodes are called n1, n2 and so on
  std::map<std::string, std::vector<int>> signals_by_node;

 private:
  bool may_start(const Job& job) const;
  void play_worker(size_t node, const Fd& input, const Fd& output);

  Scripts& scripts_;
  size_t pauses_ = 0;
  std::vector<std::thread> workers_;
  std::mutex workers_mutex_;
};

// A scratch directory, in which `tasks` is the stream and `log` the log.
class ModeTest : public testing::Test {
 protected:
  ModeTest();
  ~ModeTest() override;

  static Options options_of(const std::string& line);
  static std::vector<Record> records_of(std::string_view name);
  // "failed ok".
  static std::string statuses_of(std::string_view name);
  // `printed` gets its stdout.
  Tally run_as_jobs(const std::string& more_options);

  Scratch scratch;
  Scripts scripts;
  FakeSlurm slurm{scripts};
  std::string printed;

 private:
  sigset_t mask_{};
};

}  // namespace tu::run
