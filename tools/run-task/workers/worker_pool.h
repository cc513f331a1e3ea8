// The workers of an allocation, one for each node, and the choice of a node for a task.
#pragma once

#include <deque>

#include "engine/executor.h"
#include "workers/node.h"

namespace tu::run {

struct PoolOptions {
  std::optional<int> slots;  // of all the nodes; by default their CPUs
  Strings slurm_args;        // for the workers' steps. A task with more becomes a step itself

  bool becomes_a_step(const Task& task) const {
    return task.resources.ranks > 1 || task.slurm_args.size() > slurm_args.size();
  }
  Amounts needs_of(const Task& task) const;
};

class WorkerPool {
 public:
  // Returns when each worker has said what its node has, or has failed, or the deadline has come.
  // `signals` runs nothing. Waiting on it lets a signal end this wait.
  WorkerPool(PoolOptions options, Settings settings, const Log& log, SlurmClient& slurm, Executor& signals);

  const PoolOptions& options() const { return options_; }
  std::deque<WorkerNode>& nodes() { return nodes_; }
  Clock::time_point deadline() const { return deadline_; }
  Micros time_to_end_a_step() const { return slurm_.time_to_end_a_step(); }
  Amounts capacity() const;
  // Whether a node that is alive would have room, if it were idle. With none by the deadline, nothing is ruled out.
  bool could_run(const Task& task, const Amounts& needs) const;

  // The emptiest node that has room and is not `reserved`. If there is none, one that could have is reserved, so
  // that smaller tasks cannot keep it busy for ever.
  std::optional<size_t> place(const Task& task, const Amounts& needs, std::vector<bool>& reserved) const;

 private:
  void await_hellos(const std::vector<int64_t>& cpus, Executor& signals);
  Amounts limit_for(const std::vector<int64_t>& cpus, size_t node) const;

  PoolOptions options_;
  SlurmClient& slurm_;
  Clock::time_point deadline_ = Clock::time_point::max();
  bool came_too_late_ = false;
  std::deque<WorkerNode> nodes_;
};

}  // namespace tu::run
