// The source for one task: a command, or a Slurm job on its node.
#pragma once

#include <utility>

#include "engine/source.h"

namespace tu::run {

class SingleSource : public Source {
 public:
  explicit SingleSource(Attempt first) : first_(std::move(first)) {}
  std::vector<ReadyTask> take_ready() override { return std::exchange(ready_, {}); }
  Attempt first_attempt(TaskId /*task*/) const override { return first_; }
  size_t known() const override { return 1; }
  std::string name_of(TaskId /*task*/) const override { return first_.task.name; }

 private:
  Attempt first_;
  std::vector<ReadyTask> ready_{ReadyTask()};
};

}  // namespace tu::run
