// Shows what a run is doing to --status, and brings it the requests of --cancel. It never fails a run, and a run
// that ends within a moment writes nothing.
#pragma once

#include <functional>

#include "live/files.h"
#include "sys/fd.h"

namespace tu::run {

// A run's tasks, by number.
class Roster {
 public:
  virtual ~Roster() = default;
  // How many tasks are known so far.
  virtual size_t known() const { return 0; }
  virtual std::string name_of(size_t /*task*/) const { return ""; }
  virtual std::span<const Node> dependants_of(size_t /*task*/) const { return {}; }
  // Whether a task that has not become ready still may.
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
  // Something may have changed in the activities.
  void note_news() { has_news_ = true; }

  // Writes the status if that is due, and returns the requests that --cancel has made since the last call.
  CancelRequests update();
  // Until update() has work to do again; -1 for never.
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
  size_t requests_read_ = 0;  // bytes
  Clock::time_point born_ = Clock::now();
  Clock::time_point written_ = born_;
  Micros rest_ = std::chrono::milliseconds(20);  // after a snapshot
  Clock::time_point next_look_ = born_ + rest_;  // for requests
};

}  // namespace tu::run
