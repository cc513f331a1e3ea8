// Writes the stdout and stderr of the workers' tasks. A worker gets credit to send more once its bytes are written.
#pragma once

#include <array>
#include <deque>

#include "workers/node.h"
#include "workers/output_writer.h"

namespace tu::run {

class WorkerOutput {
 public:
  WorkerOutput(std::deque<WorkerNode>& nodes, const Settings& settings)
      : nodes_(nodes),
        writers_{OutputWriter(settings.stdout_to_stderr ? STDERR_FILENO : STDOUT_FILENO), OutputWriter(STDERR_FILENO)} {
  }

  void pass_on(size_t node, const TaskOutput& output) { writers_.at(output.stream).add(node, output.bytes); }

  void advance() {
    for (int stream = 0; stream < 2; ++stream) {
      for (const auto& [node, bytes] : writers_[stream].advance())
        nodes_[node].send(FrameType::credit, Credit{stream, bytes});
    }
  }

  // A descriptor is readable when advance() has work.
  std::array<int, 2> fds() const { return {writers_[0].fd(), writers_[1].fd()}; }
  bool is_writing() const { return writers_[0].fd() >= 0 || writers_[1].fd() >= 0; }
  const std::optional<Error>& failure() const { return writers_[writers_[0].failure() ? 0 : 1].failure(); }

 private:
  std::deque<WorkerNode>& nodes_;
  std::array<OutputWriter, 2> writers_;
};

}  // namespace tu::run
