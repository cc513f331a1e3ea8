// Writes one stream of the workers' output on a thread of its own, so that a slow reader cannot stall the driver.
#pragma once

#include <unistd.h>

#include <map>

#include "cli/program.h"
#include "cli/progress.h"
#include "engine/background_work.h"
#include "error/error.h"
#include "sys/shared_files.h"

namespace tu::run {

class OutputWriter {
 public:
  using BytesByNode = std::map<size_t, int64_t>;

  explicit OutputWriter(int destination) : destination_(destination) {}

  void add(size_t node, std::string_view bytes) {
    waiting_ += bytes;
    waiting_from_[node] += std::ssize(bytes);
  }

  // Returns how much of each node's output has just been written, or has been discarded after a failure.
  BytesByNode advance() {
    try {
      writing_.collect();
    } catch (const Error& error) {
      failure_ = error;
    }
    if (writing_.busy()) return {};
    BytesByNode written = std::exchange(writing_from_, std::exchange(waiting_from_, {}));
    if (writing_from_.empty()) return written;
    if (failure_) waiting_.clear();
    if (isatty(destination_) != 0) cli::Progress::erase();
    writing_.start([to = destination_, bytes = std::exchange(waiting_, "")] {
      std::optional<cli::StderrTurn> turn;
      if (to == STDERR_FILENO) turn.emplace();
      write_all(to, bytes, "a task's output");
      flush_to_server(to, "a task's output");
    });
    return written;
  }

  // The descriptor is readable when advance() has work, and is negative once all has been written.
  int fd() const { return writing_.busy() ? writing_.fd() : -1; }
  const std::optional<Error>& failure() const { return failure_; }

 private:
  int destination_;
  std::string waiting_;
  BytesByNode waiting_from_;
  BytesByNode writing_from_;
  BackgroundWork writing_;
  std::optional<Error> failure_;
};

}  // namespace tu::run
