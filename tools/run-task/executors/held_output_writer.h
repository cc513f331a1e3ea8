// Writes the held output of ended tasks to the run's stdout, one task after another. A write that could block is made
// on a thread, because a slow reader must not hold up the engine.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "engine/background_work.h"
#include "error/error.h"

namespace tu::run {

// One task's output is a stretch of a file, followed by some bytes in memory.
struct HeldBytes {
  std::shared_ptr<Fd> file;
  off_t start = 0;
  off_t size = 0;
  std::string bytes;

  off_t length() const { return size + std::ssize(bytes); }
};

// Passes the output to `take` in blocks, and frees its stretch of the file.
void consume(const HeldBytes& piece, const std::function<void(std::string_view)>& take);

class HeldOutputWriter {
 public:
  explicit HeldOutputWriter(int destination);

  // Begins to write the pieces. The writer must not be busy.
  void start(std::vector<HeldBytes> pieces);
  // Returns how many pieces have been written whole since the last call.
  size_t collect();

  bool is_busy() const { return work_.busy(); }
  // The descriptor is readable when collect() has work.
  int fd() const { return work_.fd(); }
  // After a failure, nothing more is written.
  const std::optional<Error>& failure() const { return failure_; }
  // This count grows for as long as the reader reads.
  off_t bytes_written() const { return progress_->bytes; }

 private:
  struct Progress {
    std::atomic<off_t> bytes = 0;
    std::atomic<size_t> pieces = 0;
  };

  bool would_not_block(off_t length) const;

  int destination_;
  bool is_a_file_ = false;
  bool is_stderr_;  // The destination is the same file as stderr.
  bool is_a_terminal_;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  BackgroundWork work_;
  std::optional<Error> failure_;
};

}  // namespace tu::run
