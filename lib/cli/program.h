// What every program does around its work: messages on stderr, and errors turned into exit statuses.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tu::cli {

// Prints "program: message" on stderr, in one write. Lines after the first are printed as they are.
void say(std::string_view message);
void warn(std::string_view message);

// For a thread that writes at length to the file that is our stderr. Such threads take turns, and messages wait.
class StderrTurn {
 public:
  StderrTurn();
  StderrTurn(const StderrTurn&) = delete;
  StderrTurn& operator=(const StderrTurn&) = delete;
  ~StderrTurn();

 private:
  std::string messages_;
};

// Runs `body`, reporting what it throws. A `failure_status` other than 0 replaces the status of every error.
int run_program(const char* name, const std::function<int()>& body, int failure_status = 0);

// Whether the standard descriptor `fd` was closed at the start. run_program() fills such a gap with one
// that refuses all use, so that no file opened later is mistaken for it.
bool started_closed(int fd);

}  // namespace tu::cli
