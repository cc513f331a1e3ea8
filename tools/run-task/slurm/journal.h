// The jobs that have been submitted for a log, kept in files beside it so that any later driver can take them up.
//
// A submission's orders are written before sbatch is called, and its job id afterwards. If a driver dies between the
// two, the next driver finds the job by the token in its comment, or else claims its orders so that it can never run.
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
  std::string job_id;           // This is the whole array's id, and is empty if it was never learnt.
  std::optional<size_t> index;  // This is the job's place in its array.
  std::shared_ptr<const Orders> submission;
  std::string cluster;
  std::vector<Prerequisite> prerequisites;

  std::string slurm_id() const { return index && !job_id.empty() ? sformat("{}_{}", job_id, *index) : job_id; }
};

struct EndedJob {
  Attempt attempt;  // This is the job's last attempt. It has no retries left if the job itself saw it end.
  Outcome outcome;
  std::shared_ptr<const Orders> submission;
};

class Journal {
 public:
  // Takes up the jobs that earlier drivers left.
  Journal(SlurmClient& client, const std::string& log_path, Log& log);

  SlurmClient& client() const { return client_; }
  // Returns the jobs that are not known to have ended.
  const std::list<Job>& jobs() const { return jobs_; }

  // Unless Slurm refuses, the array's jobs are added at the end of jobs(). `submission` has everything but their
  // orders.
  Submission submit(Orders submission, const Array& array);
  // Removes and returns the jobs that have ended, and logs any records that they could not. Slurm is asked only with
  // `ask_slurm`.
  std::list<EndedJob> collect(bool ask_slurm);
  // Returns whether a job has ended for a reason that only Slurm knows.
  bool needs_slurm() const { return needs_slurm_; }
  // Counts the jobs of any run, on the clusters that `task` could go to. Returns true if Slurm cannot say.
  bool user_has_jobs(const Task& task);
  // Cancels every job, and collects those that end within about two minutes.
  std::list<EndedJob> cancel_all();
  // Cancels only the chosen tasks' jobs. Their dependants are skipped, and the rest go on.
  std::list<EndedJob> cancel(const std::function<bool(const std::string&)>& is_chosen);
  // Removes the bookkeeping once no job is left. The jobs' output stays.
  void tidy();

 private:
  std::list<EndedJob> await_the_end(const std::function<bool(const Job&)>& is_awaited);
  void add_jobs(const std::string& path, Orders submission, const Submission& answer);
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
