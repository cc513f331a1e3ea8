// Where tasks come from. A source says when each is ready, and hears how it ended.
#pragma once

#include "engine/tally.h"
#include "live/live_status.h"
#include "model/policy.h"
#include "resume/output_map.h"
#include "resume/start_notes.h"
#include "schedule/ready_queue.h"

namespace tu::run {

using TaskId = size_t;

// A task that the source has found cannot run, or cannot count as a success.
struct Refused {
  TaskId task;
  Record record;
  Skip skip;
  bool was_counted_ok = false;
};

class Source : public Roster {
 public:
  // The tasks that have become ready since the last call.
  virtual std::vector<ReadyTask> take_ready() = 0;
  // The tasks that take_ready() has found cannot run. The engine logs their records, and finishes them.
  virtual std::vector<Refused> take_refused() { return {}; }
  // The time until take_ready() may have more although no task has ended, or -1 for never.
  virtual int milliseconds_to_wait() const { return -1; }
  virtual Attempt first_attempt(TaskId task) const = 0;
  // Notes the tasks that must run whatever their files say, if they have not been noted yet.
  virtual void note_forced(StartNotes& /*notes*/) {}
  virtual void started(TaskId /*task*/) {}
  // The task holds back its dependants no longer.
  virtual void release(TaskId /*task*/) {}
  // The task's last attempt has ended. Returns the dependants that now will never start.
  virtual std::vector<TaskId> finish(TaskId /*task*/, const Outcome& /*outcome*/, Skip /*skip*/) { return {}; }
  // Nothing new will start. Returns the tasks that are therefore to be recorded as skipped.
  virtual std::vector<TaskId> stop() { return {}; }

  // The map against which observed tasks' reads are checked, or null if the tasks are no graph. A graph that grows gets
  // a new map.
  virtual std::shared_ptr<const OutputMap> output_map() const { return nullptr; }

  // For --keep-order: the next tasks in order, up to the first that has not ended.
  virtual std::vector<TaskId> take_ended_in_order() { return {}; }

  // For a source that reads and writes as the run goes on: do what can be done without waiting, name the
  // descriptors that are to be waited for, if any, and end the output.
  virtual void advance(Tally& /*tally*/, size_t /*running*/) {}
  virtual std::vector<int> awaited() const { return {}; }
  virtual void close(Tally& /*tally*/) {}

  // For the progress line, where they are known.
  virtual std::optional<size_t> size() const { return std::nullopt; }
  virtual std::optional<Micros> time_left() const { return std::nullopt; }
};

}  // namespace tu::run
