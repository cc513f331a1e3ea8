// The interface through which run-task uses Slurm. The tests put a fake in its place.
#pragma once

#include <map>
#include <memory>

#include "slurm/allocation.h"
#include "sys/fd.h"
#include "text/text.h"
#include "text/units.h"

namespace tu::run {

// After a `transient` refusal it is worth trying again at once, and after a `limit` once there are fewer jobs.
enum class Refusal { none, transient, limit, final };

constexpr size_t kDefaultLargestArray = 1001;  // Slurm's default for MaxArraySize

struct Submission {
  std::string job_id;
  Refusal refusal = Refusal::none;
  std::string message;
  std::string cluster;  // This is empty for our own cluster.
};

struct JobInfo {
  std::string state;
  std::string comment;
  std::string reason;  // Says why the job waits.
};
// The keys are ids such as "12" or "12_3".
using JobTable = std::map<std::string, JobInfo>;

// The srun of a worker, and our ends of its stdin and stdout.
struct WorkerStep {
  std::optional<pid_t> srun;  // This is absent if the worker is not a process.
  Fd to_worker;
  Fd from_worker;
};

class SlurmClient {
 public:
  virtual ~SlurmClient() = default;

  virtual Submission submit(const Strings& sbatch_command, const std::string& script) = 0;
  // Returns this user's jobs, with the recently ended ones, or nothing if Slurm cannot be reached.
  virtual std::optional<JobTable> queue(const std::string& cluster) = 0;
  // Returns the jobs that Slurm's accounting knows, if the cluster has accounting.
  virtual JobTable accounts(const std::string& cluster, const Strings& job_ids) = 0;
  virtual void cancel(const std::string& cluster, const Strings& job_ids) = 0;
  // Returns when a job on our cluster ends, as squeue spells it: seconds since the epoch, or a word such as NONE. The
  // result is empty if that is unknown.
  virtual std::string end_time(const std::string& job_id) = 0;
  virtual size_t largest_array() = 0;
  // Returns whether a step such as 12.0 is still alive. Throws a system error if Slurm cannot say.
  virtual bool has_step(const std::string& step_id) = 0;
  // Returns whether a CPU of our allocation is free for a step now.
  virtual bool can_start_step() = 0;
  // Returns the nodes of the allocation that we are in, in Slurm's order.
  virtual std::vector<AllocatedNode> nodes() = 0;
  // srun inherits `lock`, so that a run which resumes after our death waits until the old tasks are gone.
  virtual WorkerStep start_worker(const Strings& srun_command, int lock) = 0;
  // Returns how long a step's processes may outlive its srun.
  virtual Micros time_to_end_a_step() const = 0;
  // Waits for `time`, or until `fd` becomes readable.
  virtual void pause(Micros time, int fd) = 0;
};

// This client calls Slurm's own programs.
std::unique_ptr<SlurmClient> command_client();
Error squeue_failure();

Refusal classify_refusal(std::string_view message);

}  // namespace tu::run
