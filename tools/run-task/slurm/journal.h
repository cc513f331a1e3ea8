// The jobs that have been submitted for a log, kept in files beside it so that any later driver can take them up.
//
// A submission's orders are written before sbatch is called, and its job id afterwards. If a driver dies between
// the two, the job is found by the token in its comment, or else its orders are claimed so that it can never run.
#pragma once

#include <functional>
#include <list>

#include "host/log.h"
#include "slurm/client.h"
#include "slurm/requests.h"
#include "slurm/results.h"

namespace tu::run {

struct Job {
  Attempt attempt;
  std::string stem;
  std::string job_id;           // of the whole array; empty if it was never learnt
  std::optional<size_t> index;  // in its array
  std::shared_ptr<const Orders> submission;
  std::string cluster;
  std::vector<Prerequisite> prerequisites;

  std::string slurm_id() const { return index && !job_id.empty() ? sformat("{}_{}", job_id, *index) : job_id; }
};

struct EndedJob {
  Attempt attempt;  // the last that it made. It has no retries left if the job itself saw it end.
  Outcome outcome;
  std::shared_ptr<const Orders> submission;
};

class Journal {
 public:
  // Takes up what earlier drivers left.
  Journal(SlurmClient& client, const std::string& log_path, Log& log);

  SlurmClient& client() const { return client_; }
  // The jobs that are not known to have ended.
  const std::list<Job>& jobs() const { return jobs_; }

  // Unless Slurm refuses, the array's jobs go on the end of jobs(). `submission` has all but their orders.
  Submission submit(Orders submission, const Array& array);
  // Removes those that have ended, writing the records that they could not. Slurm is asked only with `ask_slurm`.
  std::list<EndedJob> collect(bool ask_slurm);
  // Whether a job has ended that only Slurm can explain.
  bool needs_slurm() const { return needs_slurm_; }
  // On the clusters that `task` could go to, of this run or any other. True if Slurm cannot say.
  bool user_has_jobs(const Task& task);
  // Also collects them, for as long as it is worth waiting.
  std::list<EndedJob> cancel_all();
  // Cancels only the jobs of the tasks that are meant. Their dependants are skipped, and the rest go on.
  std::list<EndedJob> cancel(const std::function<bool(const std::string&)>& is_meant);
  // Removes the bookkeeping once no job is left. The jobs' output stays.
  void tidy();

 private:
  std::list<EndedJob> await_the_end(const std::function<bool(const Job&)>& is_awaited);
  void enter(const std::string& path, Orders submission, const Submission& answer);
  std::optional<Submission> find_by_token(const std::string& path, const Task& task);
  void ask_about(const std::string& cluster, const Strings& files, std::list<EndedJob>& ended);
  EndedJob record_ending(const Job& job, std::string_view state);

  SlurmClient& client_;
  std::string directory_;  // New submissions go here.
  Strings journals_;
  Log& log_;
  std::list<Job> jobs_;
  std::string chosen_cluster_;
  bool needs_slurm_ = false;
};

}  // namespace tu::run
