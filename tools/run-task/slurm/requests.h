// The sbatch and srun commands that ask for what a task needs.
#pragma once

#include <set>

#include "slurm/allocation.h"
#include "slurm/orders.h"

namespace tu::run {

struct Candidate {
  Order order;
  std::set<std::string> after;  // the Slurm ids of its unfinished prerequisites
};

struct Array {
  std::vector<Order> orders;
  Strings options;      // for sbatch
  std::string comment;  // the categories and numerics that all share, which `profile import` reads back
};

// Like tasks with the same prerequisites share an array. Where that would make very many submissions, like
// tasks share one anyway, and each waits for all the array's prerequisites.
std::vector<Array> form_arrays(std::vector<Candidate> candidates, size_t largest_array);

// Whether its job runs it through srun: for its ranks, or for an option such as --mpi, which only srun takes.
bool needs_srun(const Task& task);
// The clusters that the task's options or the environment name, any of which sbatch may choose. An empty name is our
// own.
Strings clusters_for(const Task& task);
// What a task asks of sbatch. Tasks for which this is the same can share an array.
Strings job_options(const Task& task);
// The jobs' output goes in `directory`, and `token` opens their comment.
Strings sbatch_command(const std::string& directory, const Array& array, const std::string& token);
std::string batch_script(const std::string& orders_path);

// A step that does nothing, and fails if it would have to wait.
Strings trial_step();
// The srun for the worker on each of the allocation's nodes, and what they run.
std::vector<Strings> worker_steps(const std::vector<AllocatedNode>& nodes);
Strings worker_command();
// Each makes an attempt of the srun that carries out an order: with a part of the allocation, or with all of the
// order's own job. The srun's own record is of no interest.
Attempt srun_in_allocation(const Attempt& attempt, const std::string& orders_path);
Attempt srun_in_job(const Attempt& attempt, const std::string& orders_path, size_t index);
// For the executor that runs those: a step has tagged its own output.
inline Settings for_srun(Settings settings) {
  settings.tag = false;
  settings.watched_log.clear();
  settings.kept_log.clear();
  settings.notes_named_files = false;
  return settings;
}

}  // namespace tu::run
