// Reads the state of submitted jobs from a journal's files and from Slurm.
#pragma once

#include "slurm/journal.h"

namespace tu::run {

// sbatch's answer is kept in the file ORDERS.id.
struct Receipt {
  std::string job_id;
  std::string cluster;

  static void each_field(auto& self, auto&& field) {
    field("job_id", self.job_id);
    field("cluster", self.cluster);
  }
};

Receipt read_receipt(const std::string& orders_path);

bool has_ended(std::string_view state);
// Returns the state of a job that has left the queue. It is empty if Slurm has forgotten the job.
std::string last_state(const Job& job, const JobTable& accounts, bool has_started);

// Describes a job that has no result yet, as Slurm sees it.
struct JobStatus {
  std::string name;
  std::string slurm_id;
  std::string state;   // This is Slurm's word, and is empty if Slurm has forgotten the job.
  std::string reason;  // Says why the job waits.
  bool has_ended = false;
};
// This changes nothing, so it needs no lock. Slurm is asked only if some job's task `is_of_interest`.
std::vector<JobStatus> peek_at_jobs(SlurmClient& client, const std::string& log_path,
                                    const std::function<bool(std::string_view name)>& is_of_interest = {});

}  // namespace tu::run
