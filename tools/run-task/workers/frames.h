// What a driver and a worker say to each other through srun's stdin and stdout. Slurm passes on whole lines, so each
// frame is one, and other lines, such as a prolog's, are passed over.
#pragma once

#include "host/signals.h"
#include "host/wire.h"
#include "model/attempt.h"
#include "schedule/ready_queue.h"

namespace tu::run {

enum class FrameType : char {
  // To a worker.
  settings = 'S',
  start = 'T',
  cancel = 'C',
  signal = 'G',
  credit = 'R',
  finish = 'F',
  // From it.
  hello = 'h',
  ended = 'e',
  activities = 'a',
  output = 'o',
};

struct Hello {
  std::string host;
  std::string slurm_id;
  Amounts capacity;                // with no slots
  std::vector<int64_t> gpu_sizes;  // 0 where unknown
};

struct Start {
  size_t task = 0;
  Attempt attempt;
};

struct Cancel {
  size_t task = 0;
  Interrupt::Cause cause = Interrupt::Cause::signal;
};

struct Ended {
  size_t task = 0;
  Outcome outcome;
};

// A worker sends no more of a stream than the driver has given it credit for, so a reader that lags holds up only
// the tasks that write, and fills no one's memory.
constexpr int64_t kOutputWindow = 256 * kKiB;

// Beside 0 for stdout and 1 for stderr: the large outputs that were held, one after another.
constexpr int kHeldStream = 2;

struct TaskOutput {
  int stream = 0;
  std::string bytes;
  std::optional<size_t> task;  // whose held output it is
};

struct Credit {
  int stream = 0;
  int64_t bytes = 0;
};

struct Frame {
  FrameType type;
  std::string body;
};

void append_frame_bytes(std::string& out, FrameType type, std::string_view body);
void append_frame(std::string& out, FrameType type, const auto& body) {
  append_frame_bytes(out, type, wire::encode(body));
}

class FrameBuffer {
 public:
  // Reads once. False at the end.
  bool read_from(int fd);
  std::optional<Frame> next();

 private:
  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace tu::run
