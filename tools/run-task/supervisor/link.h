// run-task's end of the channel to one supervisor: it starts the supervisor, and cleans up if that dies.
#pragma once

#include <functional>

#include "host/channel.h"
#include "host/log.h"
#include "host/signals.h"
#include "model/attempt.h"

namespace tu::run {

class SupervisorLink {
 public:
  // Around one command run-task is small, so it forks its supervisor, which is quicker. A driver starts
  // run-task-supervisor.
  SupervisorLink(const Settings& settings, Log& log);
  // Waits for the supervisor, which first ends any attempt that it is running.
  ~SupervisorLink();

  int fd() const { return channel_.fd(); }
  pid_t pid() const { return pid_; }

  void start(Attempt attempt);
  // Call this once the attempt has ended.
  Attempt take_attempt() { return std::move(attempt_); }
  const Activity& activity() const { return activity_; }
  void interrupt(const Interrupt& interrupt);
  // Call when fd() is readable. `pass_on_signals` must send every interrupt that is pending.
  // If the supervisor has died, this ends what it was running, sparing the trees of `others`, and writes the record.
  std::optional<Outcome> receive(const std::function<void()>& pass_on_signals,
                                 const std::function<std::vector<pid_t>()>& others);

 private:
  Outcome clean_up_after_death(std::span<const pid_t> others);

  const Settings& settings_;
  Log& log_;
  Channel channel_{Fd()};
  pid_t pid_ = -1;
  Attempt attempt_;
  Activity activity_;
  Micros attempt_start_{};
  int64_t attempt_start_ticks_ = 0;
};

}  // namespace tu::run
