// For --keep-order: holds each task's standard output until those before it have been written.
//
// A running task writes to a file of its own. When it ends, that is added to one spool, so that any number of tasks
// can wait behind a slow one. The writing is done beside the loop, which a slow reader must not hold up.
#pragma once

#include <atomic>

#include "engine/background_work.h"
#include "engine/source.h"

namespace tu::run {

class OrderedOutput {
 public:
  explicit OrderedOutput(int destination) : destination_(destination) {}

  // The path for an attempt's output. Only the last attempt's is kept.
  std::string capture(TaskId task);
  // Writes what the tasks before `first_unfinished` left, as far as that can be begun without waiting.
  void advance(TaskId first_unfinished, Tally& tally);
  void finish(TaskId task, Tally& tally);
  std::optional<int> awaited() const { return writing_.busy() ? std::optional(writing_.fd()) : std::nullopt; }
  // After a cancellation: writes all that there is, or says that the reader has stopped.
  void close(Tally& tally);

 private:
  struct Piece {
    off_t start;
    off_t end;
  };
  struct Spool {
    Fd file = temporary_file();
    std::atomic<off_t> written = 0;  // of its bytes, to the destination

    void write(Piece piece, int destination);
  };

  int destination_;
  std::map<TaskId, Fd> running_;
  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>();
  off_t spooled_ = 0;
  std::map<TaskId, Piece> waiting_;
  BackgroundWork writing_;
  bool failed_ = false;
};

}  // namespace tu::run
