// Shows what a run is doing to --status, and brings it the requests of --cancel. It never fails a run, and a run
// that ends within a moment writes nothing.
#pragma once

#include <functional>

#include "live/files.h"
#include "sys/fd.h"

namespace tu::run {

// A roster lists a run's tasks by number.
class Roster {
 public:
  virtual ~Roster() = default;
  // Returns how many tasks are known so far.
  virtual size_t known() const { return 0; }
  virtual std::string name_of(size_t /*task*/) const { return ""; }
  virtual std::span<const Node> dependants_of(size_t /*task*/) const { return {}; }
  // Returns whether a task that has not become ready still may.
  virtual bool is_open(size_t /*task*/) const { return false; }
};

struct CancelRequests {
  bool all = false;
  std::vector<size_t> tasks;
};

class LiveStatus {
 public:
  using Activities = std::function<std::vector<Activity>()>;

  // With no `log_path`, the states are only kept in memory. A driver is `cancellable`; a step or a job is not.
  LiveStatus(std::string log_path, const Roster& roster, Activities activities, bool cancellable);
  ~LiveStatus();

  char state(size_t task) const;
  void set_state(size_t task, char state);
  void set_shortages(int bits) { shortages_ = bits; }
  // Notes that the activities may have changed.
  void note_news() { has_news_ = true; }

  // Writes the status if that is due, and returns the requests that --cancel has made since the last call.
  CancelRequests update();
  // Returns the time until update() has work to do again, or -1 for never.
  int milliseconds_to_wait() const;

 private:
  Clock::time_point next_snapshot() const;
  void open();
  void extend_roster();
  void write_snapshot();
  CancelRequests read_requests();

  std::string log_path_;
  const Roster& roster_;
  Activities activities_;
  bool cancellable_;
  std::string states_;
  int shortages_ = 0;
  bool has_news_ = true;

  std::string stem_;
  Fd tasks_file_;
  size_t listed_ = 0;
  size_t requests_read_ = 0;  // This many bytes have been read.
  Clock::time_point started_ = Clock::now();
  Clock::time_point written_ = started_;
  Micros interval_ = std::chrono::milliseconds(20);     // Snapshots are at least this far apart.
  Clock::time_point next_look_ = started_ + interval_;  // Requests are next read then.
};

}  // namespace tu::run
