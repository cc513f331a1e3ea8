// The lines of a task stream. A task is made of its line whenever it is needed, which takes a fraction of the memory.
#pragma once

#include <functional>

#include "graph/names.h"
#include "io/text_input.h"
#include "json/json_reader.h"
#include "task/task.h"

namespace tu::run {

// The defaults that a line's own keys override, and the run's limits.
struct StreamDefaults {
  Task task;
  std::optional<int> most_cpus;  // see fit_cpus()
  std::string directory;         // where a relative `cwd` starts, if that is not here
};

class TaskStream {
 public:
  explicit TaskStream(StreamDefaults defaults) : defaults_(std::move(defaults)) {}

  // Reads and checks every line. `visit` sees each task once, in order, and may refuse it with a data error.
  void read(TextInput input, const std::function<void(const Task&)>& visit);

  Node size() const { return lines_.size(); }
  // Several threads may call this at once.
  Task task(Node index) const;
  Location where(Node index) const { return {file_, line_numbers_[index]}; }
  bool uses_default_command() const { return uses_default_command_; }
  bool has_the_lines_of(const TaskStream& other) const { return lines_ == other.lines_; }

 private:
  Task complete(const Json& object, const std::function<void(std::string_view)>& on_unknown_key) const;

  StreamDefaults defaults_;
  std::string file_;
  Arena text_;
  LargeVector<std::string_view> lines_;
  std::vector<uint32_t> line_numbers_;
  bool uses_default_command_ = false;
};

}  // namespace tu::run
