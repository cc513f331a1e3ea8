// A supervisor's side of --observe: starts run-task-observer for one attempt, launches the command under it, and takes
// its report.
//
// The tracer is not the command's parent, so the command's signals, status and measurements are just what they would be
// without it. The tracer is the child of a thread that does nothing else. That keeps it out of the main thread's
// wait4(), by which the supervisor knows that a task has no processes left.
#pragma once

#include <future>
#include <thread>

#include "model/observer_messages.h"
#include "process/launch.h"
#include "supervisor/inbox.h"

namespace tu::run {

class ObserverLink {
 public:
  // The tracer works on the task's `cpus`.
  explicit ObserverLink(const std::vector<int>& cpus);
  ObserverLink(const ObserverLink&) = delete;
  ObserverLink& operator=(const ObserverLink&) = delete;
  ~ObserverLink();

  // A process can have only one tracer, so a task inside an observed one cannot be observed by itself.
  static bool is_inside_an_observed_task();

  pid_t pid() const { return pid_; }
  // Throws an Error where observing is forbidden, and the command has then not been run.
  Launched launch_command(Launch request, ObserverSetup setup);
  // Call this once the attempt is over. If the tracer has died, the task died with it, and this fails the record. There
  // is no report then, nor for an attempt that is given up.
  std::optional<ObserverReport> finish(Record& record, Inbox& inbox);
  // The tracer stays for as long as the task's daemons do, so it is not to be waited for.
  void leave_running() { stays_ = true; }

 private:
  Channel tracer_{Fd()};
  pid_t pid_ = 0;
  std::promise<void> is_over_;
  std::thread parent_;
  bool stays_ = false;
};

}  // namespace tu::run
