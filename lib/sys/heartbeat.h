// Keeps a process responsive while it is stuck in a system call that cannot be polled, such as opening a FIFO,
// waiting for a lock, or writing to a reader that has stopped.
#pragma once

#include <functional>

namespace tu {

// While a Heartbeat lives, a timer interrupts such calls every 50 ms, and the retry loops in sys/fd and the cache call
// `beat`, which may throw to give up. It is for programs with one thread at work.
class Heartbeat {
 public:
  explicit Heartbeat(std::function<void()> beat);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();
};

// After a failed system call: whether it was only interrupted, and should be tried again.
bool was_interrupted();

}  // namespace tu
