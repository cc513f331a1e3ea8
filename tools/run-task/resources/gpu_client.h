// Talks to this process's run-task-gpu, which is started when it is first needed, and is never waited for long.
#pragma once

#include "gpu/card.h"
#include "resources/lock_set.h"
#include "sys/fd.h"

namespace tu::run {

class GpuClient {
 public:
  static GpuClient& instance();

  // Call this only while this process has no children, since for a moment it adopts no orphans.
  void start();
  // Lets the helper end before we do, so that an enclosing run-task does not find it left behind.
  void stop();

  // Returns the current list, or else the last that is known. If the driver has never answered within `timeout`, the
  // list is empty and has a failure. A `waiter` may give up sooner.
  const CardList& list(Micros timeout, Waiter* waiter);

  // Says whether the task's lease has made its indexes follow the bus, which the helper's environment does not show.
  void set_pci_order(bool is_set) { in_pci_order_ = is_set; }

  // Asks how these GPUs are being used. Returns false while an earlier question is unanswered, or if the helper has
  // died.
  bool ask(const Strings& names);
  // The descriptor is readable when an answer has come, and is negative if none is due.
  int fd() const { return asked_at_ ? socket_.get() : -1; }
  std::optional<GpuAnswer> take_answer();

 private:
  bool await_answer(Micros timeout, Waiter* waiter);

  Fd socket_;
  std::optional<Clock::time_point> asked_at_;
  CardList list_;
  std::optional<Clock::time_point> listed_at_;
  bool in_pci_order_ = false;
};

}  // namespace tu::run
