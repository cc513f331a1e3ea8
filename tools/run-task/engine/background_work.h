// Runs one blocking piece of work at a time beside a poll loop.
#pragma once

#include <future>
#include <thread>

#include "sys/fd.h"

namespace tu::run {

class BackgroundWork {
 public:
  bool busy() const { return result_.valid(); }
  // Readable when the work has ended.
  int fd() const { return ended_.get(); }

  // Work that is stuck in a read or a write is abandoned when the run ends, so it must own all that it uses.
  void start(auto work) {
    Pipe pipe = make_pipe();
    std::packaged_task<void()> task(std::move(work));
    std::future<void> result = task.get_future();
    std::thread([task = std::move(task), closed_at_the_end = std::move(pipe.write)]() mutable { task(); }).detach();
    result_ = std::move(result);
    ended_ = std::move(pipe.read);
  }

  // Whether the work has just ended. Throws what it threw.
  bool collect() {
    if (!busy() || !readable(fd())) return false;
    ended_.reset();
    result_.get();
    return true;
  }

 private:
  std::future<void> result_;
  Fd ended_;
};

}  // namespace tu::run
