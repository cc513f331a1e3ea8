// Reads a log on a thread of its own while the graph is still being loaded, which is before the log can be locked.
#pragma once

#include <atomic>
#include <future>

#include "sources/history.h"

namespace tu::run {

class EarlyHistory {
 public:
  explicit EarlyHistory(std::string log_path);
  ~EarlyHistory() { is_unwanted_ = true; }

  // What History::read() would give now. Call it once.
  History take(const History::NumberOf& number_of);

 private:
  History read_all();

  std::string log_path_;
  std::string state_read_;
  Names names_;
  std::atomic<bool> is_unwanted_ = false;
  std::future<History> history_;  // last, since its end waits for the thread
};

}  // namespace tu::run
