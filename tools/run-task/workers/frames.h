// The messages that a driver and a worker exchange through srun's stdin and stdout. Slurm passes on whole lines, so
// each frame is one line. Other lines, such as a prolog's, are ignored.
#pragma once

#include "host/signals.h"
#include "host/wire.h"
#include "model/attempt.h"
#include "schedule/ready_queue.h"

namespace tu::run {

enum class FrameType : char {
  // The driver sends these.
  settings = 'S',
  start = 'T',
  cancel = 'C',
  signal = 'G',
  credit = 'R',
  finish = 'F',
  // A worker sends these.
  hello = 'h',
  ended = 'e',
  activities = 'a',
  output = 'o',
};

struct Hello {
  std::string host;
  std::string slurm_id;
  Amounts capacity;                // The driver fills in the slots.
  std::vector<int64_t> gpu_sizes;  // An unknown size is 0.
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

// A worker sends only as much of a stream as the driver has given it credit for. So a slow reader holds up only the
// tasks that write, and no process's memory grows.
constexpr int64_t kOutputWindow = 256 * kKiB;

// Stream 0 is stdout and stream 1 is stderr. This third stream carries large held outputs, one after another.
constexpr int kHeldStream = 2;

struct TaskOutput {
  int stream = 0;
  std::string bytes;
  std::optional<size_t> task;  // This is set only for held output.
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
  // Reads once, and returns false at the end of the input.
  bool read_from(int fd);
  std::optional<Frame> next();

 private:
  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace tu::run
