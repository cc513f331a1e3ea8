// The kinds of Source.
#pragma once

#include <memory>

#include "sources/graph.h"
#include "sources/task_list.h"

namespace tu::run {

inline Error no_tasks(const std::string& file) {
  return data_error({file}, "no tasks; did the program before this one fail? --allow-empty accepts it");
}

// One command.
class SingleSource : public Source {
 public:
  explicit SingleSource(const Task& task) : task_(task) {}
  std::vector<ReadyTask> take_ready() override { return std::exchange(ready_, {}); }
  Attempt first_attempt(TaskId /*task*/) const override { return {task_}; }
  size_t known() const override { return 1; }
  std::string name_of(TaskId /*task*/) const override { return task_.name; }

 private:
  const Task& task_;
  std::vector<ReadyTask> ready_{ReadyTask()};
};

// The tasks of a list that has no files, as its `items` come. With a `log_path`, those that are done are left out.
std::unique_ptr<Source> list_source(TaskList& list, TextInput items, const Amounts& needs, const std::string& log_path,
                                    bool may_be_empty);

// A copy of `task` for each buffer on stdin, whose outputs become buffers on stdout, in input order.
std::unique_ptr<Source> map_source(const Task& task, const Amounts& needs, const Amounts& capacity);
// A map's slot has four items under way, with two files each.
constexpr size_t kDescriptorsForAMapSlot = 8;

}  // namespace tu::run
