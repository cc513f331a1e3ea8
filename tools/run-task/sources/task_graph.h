// Tasks that have all been found valid, with the edges that their `deps` and their files give. They are made again,
// from their text or their list, when they are needed, which takes a fraction of the memory.
#pragma once

#include <functional>

#include "io/text_input.h"
#include "task/file_links.h"

namespace tu::run {

class TaskGraph {
 public:
  // Sees each task once, in order, and may refuse it with a data error.
  using Inspect = std::function<void(const Task&)>;
  // It may be called from several threads.
  using MakeTask = std::function<Task(Node)>;

  // From a task stream.
  TaskGraph(TextInput input, Task defaults, const Inspect& inspect);
  // From tasks with distinct names.
  TaskGraph(Node count, MakeTask make_task, const Inspect& inspect);

  // Tasks are numbered in input order.
  Node size() const { return names_.size(); }
  std::string_view name(Node task) const { return names_[task]; }
  std::optional<Node> find(std::string_view name) const { return names_.find(name); }
  const Adjacency& successors() const { return successors_; }
  const FileLinks& files() const { return files_; }
  bool uses_default_command() const { return uses_default_command_; }
  bool declares_inputs(Node task) const { return declares_inputs_[task]; }
  // Those that the task names in `deps` and does not read from.
  std::span<const Node> followed_by(Node task) const { return followed_[task]; }
  std::vector<Node> temps_made_by(Node task) const;
  // Those that it reads, and those of the tasks that it follows, which it may read without saying so.
  std::vector<Node> temps_used_by(Node task) const;

  // With the defaults applied and expanded.
  Task as_written(Node number) const { return make_task_(number); }
  // Its `deps` also name the makers of its inputs.
  Task task(Node number) const;

 private:
  struct Draft;
  void add(const Task& task, uint64_t line, Draft& draft);
  void link(Draft& draft);
  void refuse_cycles(const Draft& draft) const;

  MakeTask make_task_;
  Names names_;
  FileLinks files_;
  std::vector<bool> declares_inputs_;
  Adjacency followed_;
  Adjacency successors_;
  bool uses_default_command_ = false;
};

}  // namespace tu::run
