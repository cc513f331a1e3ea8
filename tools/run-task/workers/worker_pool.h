// The workers of an allocation, one for each node, and the choice of a node for a task.
#pragma once

#include <deque>

#include "engine/executor.h"
#include "workers/node.h"

namespace tu::run {

struct PoolOptions {
  std::optional<int> slots;  // This is the total for all the nodes, and by default is their number of CPUs.
  Strings slurm_args;        // These go to the workers' steps. A task that has more becomes a step itself.

  bool becomes_a_step(const Task& task) const {
    return task.resources.ranks > 1 || task.slurm_args.size() > slurm_args.size();
  }
  Amounts needs_of(const Task& task) const;
};

class WorkerPool {
 public:
  // Returns when each worker has said what its node has or has failed, or at the deadline. The pool waits on the idle
  // executor `signals`, so that a signal can end the wait.
  WorkerPool(PoolOptions options, Settings settings, const Log& log, SlurmClient& slurm, Executor& signals);

  const PoolOptions& options() const { return options_; }
  std::deque<WorkerNode>& nodes() { return nodes_; }
  Clock::time_point deadline() const { return deadline_; }
  Micros time_to_end_a_step() const { return slurm_.time_to_end_a_step(); }
  Amounts capacity() const;
  // Returns whether a living node would have room if it were idle. This is always true if no worker started in time.
  bool could_run(const Task& task, const Amounts& needs) const;

  // Returns the emptiest node that has room and is not `reserved`. If none has room, it reserves a node that is large
  // enough, so that smaller tasks cannot keep that node busy for ever.
  std::optional<size_t> place(const Task& task, const Amounts& needs, std::vector<bool>& reserved) const;

 private:
  void await_hellos(const std::vector<int64_t>& cpus, Executor& signals);
  Amounts limit_for(const std::vector<int64_t>& cpus, size_t node) const;

  PoolOptions options_;
  SlurmClient& slurm_;
  Clock::time_point deadline_ = Clock::time_point::max();
  bool none_started_in_time_ = false;
  std::deque<WorkerNode> nodes_;
};

}  // namespace tu::run
