// Connects a task's standard descriptors to the files that it names, or else to relays, or else to run-task's own. With
// --result, all of the task's output passes through relays, wherever it goes.
#pragma once

#include <array>

#include "model/attempt.h"
#include "supervisor/relay.h"
#include "supervisor/result_finder.h"

namespace tu::run {

bool is_the_same_file(int first, int second);

class Redirections {
 public:
  // `stdin_path` is the task's, after staging.
  Redirections(const Attempt& attempt, const Settings& settings, const std::string& stdin_path);
  Redirections(const Redirections&) = delete;
  Redirections& operator=(const Redirections&) = delete;

  const std::array<int, 3>& for_launch() const { return stdio_; }
  void launched();

  std::array<Relay, 2>& relays() { return relays_; }
  // Returns the relays' indexes, in the order in which their unread output began to come.
  std::array<size_t, 2> order_of_writing() const;
  ResultFinder& results() { return results_; }
  bool reader_gone() const { return relays_[0].reader_gone() || relays_[1].reader_gone(); }
  // Returns the last lines of the task's stderr, if that went to a file or a relay.
  std::string stderr_tail() const;

 private:
  void connect_output(size_t fd, const Attempt& attempt, const Settings& settings);
  void watch_order_of_writing();

  ResultFinder results_;
  Fd arrivals_;  // This is an epoll set of the relays, for when results may come by both.
  std::array<int, 3> stdio_{-1, -1, -1};
  std::array<Fd, 3> files_;
  std::array<Relay, 2> relays_;
  std::string stderr_file_;
};

}  // namespace tu::run
