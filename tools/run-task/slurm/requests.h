// Builds the sbatch and srun commands that ask for what a task needs.
#pragma once

#include <set>

#include "slurm/allocation.h"
#include "slurm/orders.h"

namespace tu::run {

struct Candidate {
  Order order;
  std::set<std::string> after;  // Holds the Slurm ids of the task's unfinished prerequisites.
};

struct Array {
  std::vector<Order> orders;
  Strings options;      // These go to sbatch.
  std::string comment;  // Holds the categories and numerics that all share, for `profile import`.
};

// Tasks with the same request and prerequisites share an array. Where that would make very many submissions, tasks with
// the same request share an array anyway, and each waits for all the array's prerequisites.
std::vector<Array> form_arrays(std::vector<Candidate> candidates, size_t largest_array);

// Returns whether the task's job must run it through srun: for its ranks, or for an option such as --mpi.
bool needs_srun(const Task& task);
// Returns the clusters among which sbatch may choose, by the task's options or the environment. Ours has an empty name.
Strings clusters_for(const Task& task);
// Returns the task's options for sbatch. Tasks with the same options can share an array.
Strings job_options(const Task& task);
// The jobs' output goes in `directory`, and `token` opens their comment.
Strings sbatch_command(const std::string& directory, const Array& array, const std::string& token);
std::string batch_script(const std::string& orders_path);

// Returns the command for a step that does nothing, and fails if it would have to wait.
Strings trial_step();
// These return the srun for each node's worker, and the command that each srun runs.
std::vector<Strings> worker_steps(const std::vector<AllocatedNode>& nodes);
Strings worker_command();
// These two turn an attempt into the srun that carries out its order: on a part of the allocation, or on all of the
// order's own job. The srun's own record is discarded.
Attempt srun_in_allocation(const Attempt& attempt, const std::string& orders_path);
Attempt srun_in_job(const Attempt& attempt, const std::string& orders_path, size_t index);
// Returns the settings for the executor that runs sruns. The step itself tags its output and uses the log.
inline Settings for_srun(Settings settings) {
  settings.tag = false;
  settings.process_group = 0;  // A signal to our group would make srun kill its step at once.
  settings.watched_log.clear();
  settings.kept_log.clear();
  settings.notes_named_files = false;
  return settings;
}

}  // namespace tu::run
