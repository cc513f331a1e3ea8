// Where attempts run. An executor sees to it that each has its record, and decides nothing.
#pragma once

#include <functional>
#include <memory>

#include "engine/source.h"
#include "host/log.h"
#include "host/signals.h"

namespace tu::run {

struct Report {
  enum class Event {
    ended,
    queued,    // its dependants may be started, because the executor will hold them back itself
    detached,  // likewise, and its end will not be reported
  };
  TaskId task = 0;
  Event event = Event::ended;
  Attempt attempt;  // the one that ended
  Outcome outcome;
};

class Executor {
 public:
  virtual ~Executor() = default;

  // False while something other than the capacity holds the next start back. wait() returns when that may be over.
  virtual bool has_room() { return true; }
  virtual void start(TaskId task, Attempt attempt) = 0;
  // Returns once there is something to report, a signal has come, one of `also` is readable, or the time is up
  // (-1: never).
  virtual std::vector<Report> wait(std::vector<int> also, int timeout_ms) = 0;
  // The first signal that cancelled the run, or 0. What is running has been told.
  virtual int cancellation() const { return 0; }
  // Ends one attempt, whose end is then reported as usual. A second call does not wait for --kill-after.
  virtual void cancel(TaskId /*task*/, Interrupt::Cause /*cause*/) {}
  // What the attempts that have been started are doing, as far as the executor knows.
  virtual std::vector<Activity> activities() const { return {}; }
  // Whether the activities have changed since the last call, other than by a start or an end.
  virtual bool take_news() { return false; }
  // Tells the executor that nothing new is to start.
  virtual void stop() {}
  // Whether an earlier run has started the task. It cannot be skipped then, and start() only takes it up.
  virtual bool has_inherited(const Task& /*task*/) const { return false; }

  // An executor may have work of its own after the attempts. advance() does what needs no waiting, and has_work_left()
  // says whether wait() must still be called although nothing is running.
  virtual void advance(Tally& /*tally*/, bool /*have_all_ended*/) {}
  virtual bool has_work_left() const { return false; }

  // Whether the engine must note each start beside the log, so that a resume after a kill knows of the attempt.
  virtual bool needs_start_notes() const { return true; }
  // Returns the executor's part of the progress line.
  virtual std::string describe(size_t running, std::optional<Micros> left) const {
    return sformat("{} running{}", running, left ? sformat(", about {} left", human_duration(*left)) : "");
  }
};

class Jobserver;
// Makes an executor that runs attempts on this machine. The jobserver is null outside make -j.
using MakeExecutor = std::function<std::unique_ptr<Executor>(const Settings&, Log&, Jobserver*)>;

}  // namespace tu::run
