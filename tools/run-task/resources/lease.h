// A lease is a task's hold on CPUs and GPUs, which every other run-task of this user on this node respects. Tasks that
// are nested inside it lease in a scope of their own, and so only from this lease's share.
#pragma once

#include "resources/gpu_pool.h"
#include "resources/lease_note.h"
#include "resources/lock_set.h"
#include "resources/topology.h"

namespace tu::run {

// Returns this user's directory for locks, which is made if need be and checked to be private.
std::string lock_directory();

// Returns the CPUs that the options list, or else those inherited.
std::vector<int> cpu_pool(const Settings& settings);
// Throws if the request could not be met even if everything were free.
void check_fits(const Resources& wanted, const Settings& settings);

class Lease {
 public:
  // `on_wait` is told "cpus" or "gpus".
  Lease(const Settings& settings, Waiter& waiter, std::function<void(std::string_view)> on_wait)
      : settings_(settings), waiter_(waiter), on_wait_(std::move(on_wait)) {}
  ~Lease();

  // Narrows `binding` to what was leased. Returns false if the time ran out or the waiter gave up.
  bool acquire(const Task& task, const std::string& id, Binding& binding);
  std::vector<int> descriptors() const;
  // Returns what the lease waited for longest, unless the `earlier` wait was longer.
  std::string longest_wait(const std::string& earlier, Micros its_time) const;

 private:
  bool take_both(Deadline deadline);
  bool take_gpus(Deadline until);
  bool take_cpus(Deadline until);
  Positions choose_among(std::vector<Offer> offers) const;
  Positions take(LockSet& locks, LockRequest request, Deadline until, const std::string& what);
  void say_waiting(std::string_view kind, size_t wanted, size_t pool);

  const Settings& settings_;
  Waiter& waiter_;
  std::function<void(std::string_view)> on_wait_;
  std::string id_;
  LeaseState state_;
  LeaseNote note_;
  Map<Micros> waits_;
  Resources wanted_;
  size_t cpu_count_ = 0;
  size_t gpu_count_ = 0;
  std::vector<int> cpus_;  // This and `gpus_` are the pools.
  GpuPool gpus_;
  Positions cpu_places_;  // These are the positions in the pools of what was taken.
  Positions gpu_places_;
  LockSet gpu_locks_;
  LockSet cpu_locks_;
  Topology topology_;
  bool has_mentioned_wait_ = false;
  std::string nested_directory_;
};

}  // namespace tu::run
