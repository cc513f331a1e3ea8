// Takes several items of a pool of CPUs or GPUs, whole or a share of each, in the node's RangeLocks.
//
// Requests for the same pool queue at its gate, which is a flock(2). Only the first in the queue looks at the items,
// and it takes all that it needs or nothing, so small requests cannot starve a large request. Requests for an
// overlapping pool still could, so an item may also be kept for whichever queue's first request has waited longest.
// That cannot deadlock, because the request that has waited longest never gives way.
#pragma once

#include <functional>

#include "resources/range_locks.h"
#include "text/units.h"

namespace tu::run {

using Positions = std::vector<size_t>;
using Deadline = std::optional<Clock::time_point>;

// A waiter waits for a lease, and has other things to watch meanwhile.
class Waiter {
 public:
  virtual ~Waiter() = default;
  // Waits until something comes for the waiter, one of `fds` is readable, or `deadline` passes. Bit i of the result
  // says that fds[i] is readable; negative ones are passed over.
  virtual unsigned wait(std::span<const int> fds, Deadline deadline) = 0;
  virtual bool should_give_up() const = 0;
};

struct PoolItem {
  std::string name;
  int64_t units = 1;                    // This is 0 if the item does not suit the request.
  bool goes_to_longest_waiter = false;  // This holds across all queues.
  // These serve an item that has other names too: its holder also locks the first names, and the second must be free.
  Strings shown_as;
  Strings blocked_by;
};

// An offer is an item of which enough is free.
struct Offer {
  size_t position;  // This is the item's place in the pool.
  int64_t held;     // Other leases hold this many of its units.
};

struct LockRequest {
  std::string directory;
  std::string scope;  // Names an enclosing lease, and the subdirectory that holds its gates.
  std::vector<PoolItem> pool;
  size_t count = 0;
  int64_t share = 0;  // The request wants this many units of each item, or with 0 the whole.
  // Given at least `count` offers, returns the positions to take.
  std::function<Positions(const std::vector<Offer>&)> choose;
  // This is called if the items cannot be had at once.
  std::function<void()> on_wait;
};

// Begins `work` again if it fails because the lock directory is removed under it.
void retry_if_directory_removed(const std::function<void()>& work);

class LockSet {
 public:
  ~LockSet() { release(); }
  void release();

  // Returns positions in the pool, or none if the deadline passes or the waiter gives up.
  Positions acquire(const LockRequest& request, Waiter& waiter, Deadline deadline);
  std::vector<int> descriptors() const { return held_ ? held_->descriptors() : std::vector<int>(); }

 private:
  Positions queue_and_take(const LockRequest& request, Waiter& waiter, Deadline deadline, int64_t ticket);

  std::optional<RangeLocks> held_;
  std::string directory_;
};

}  // namespace tu::run
