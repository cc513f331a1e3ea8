// Takes some of a pool of named things, whole or a share of each, in the node's Ledger.
//
// Those who draw on the same pool queue at its gate, which is a flock(2). Only the first in the queue looks at the
// things, and it takes all that it needs or nothing; so small requests cannot pass a large one for ever. Those of
// other pools could, so a thing may also be kept for the first of any queue who has waited longer. That cannot
// deadlock: the one who has waited longest gives way to no one.
#pragma once

#include <functional>

#include "resources/ledger.h"
#include "text/units.h"

namespace tu::run {

using Positions = std::vector<size_t>;
using Deadline = std::optional<Clock::time_point>;

// Whoever waits for a lease, and has other things to watch meanwhile.
class Waiter {
 public:
  virtual ~Waiter() = default;
  // Waits until something comes for the waiter, one of `fds` is readable, or `deadline` passes. Bit i of the result
  // says that fds[i] is readable; negative ones are passed over.
  virtual unsigned wait(std::span<const int> fds, Deadline deadline) = 0;
  virtual bool should_give_up() const = 0;
};

struct Thing {
  std::string name;
  int64_t units = 1;     // 0 if it does not suit this request
  bool is_kept = false;  // for whoever has waited longest, in any queue
  // For a thing that goes by other names too: what its holder also locks, and what must not be locked.
  Strings shown_as;
  Strings blocked_by;
};

// A thing of which enough is free.
struct Offer {
  size_t position;  // in the pool
  int64_t held;     // units, by others
};

struct Wish {
  std::string directory;
  std::string scope;  // of an enclosing lease; also the directory, inside the other, of its gates
  std::vector<Thing> pool;
  size_t count = 0;
  int64_t share = 0;  // units of each; 0 for the whole
  // Given at least `count` offers, returns the positions to take.
  std::function<Positions(const std::vector<Offer>&)> choose;
  // Called if they cannot be had at once.
  std::function<void()> on_wait;
};

// Begins `work` again if it fails because the lock directory is removed under it.
void despite_removal(const std::function<void()>& work);

class LockSet {
 public:
  ~LockSet() { release(); }
  void release();

  // Returns positions in the pool; none if the deadline passes or the waiter says to give up.
  Positions acquire(const Wish& wish, Waiter& waiter, Deadline deadline);
  std::vector<int> descriptors() const { return held_ ? held_->descriptors() : std::vector<int>(); }

 private:
  Positions queue_and_take(const Wish& wish, Waiter& waiter, Deadline deadline, int64_t ticket);

  std::optional<Ledger> held_;
  std::string directory_;
};

}  // namespace tu::run
