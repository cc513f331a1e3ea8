// Tasks that have all been found valid, with the edges that their `deps`, their files and their subgraphs give. They
// are made again, from their text or their list, when they are needed.
#pragma once

#include <memory>
#include <set>

#include "graphs/nesting.h"
#include "graphs/task_stream.h"

namespace tu::run {

class TaskGraph {
 public:
  // An Inspect sees each task once, in order, and may refuse it with a data error.
  using Inspect = std::function<void(const Task&)>;
  // Makes the task of a number. Several threads may call it at once.
  using MakeTask = std::function<Task(Node)>;

  struct Subgraph {
    Node maker;
    std::shared_ptr<const TaskStream> tasks;
  };

  // Reads the graph from a task stream.
  TaskGraph(TextInput input, StreamDefaults defaults, const Inspect& inspect);
  // Makes the graph from `count` tasks, whose names must differ.
  TaskGraph(Node count, MakeTask make_task, const Inspect& inspect);

  // Returns this graph with the subgraphs' tasks, which are numbered after the others. If one of these makers had a
  // subgraph before, its tasks are dropped: they keep their numbers, but have no name, file or edge. Throws a
  // TaskError.
  TaskGraph joined_by(const std::vector<Subgraph>& subgraphs) const;

  // Tasks are numbered in input order.
  Node size() const { return names_.size(); }
  std::string_view name(Node task) const { return names_[task]; }
  std::optional<Node> find(std::string_view name) const { return names_.find(name); }
  const Adjacency& successors() const { return successors_; }
  const FileLinks& files() const { return files_; }
  bool uses_default_command() const { return parts_[0].stream && parts_[0].stream->uses_default_command(); }
  bool declares_inputs(Node task) const { return declares_inputs_[task]; }
  // Returns the prerequisites from which the task reads no file: those in its `deps`, and the last tasks of a subgraph
  // that it waits for. The task runs again whenever one of them does.
  std::span<const Node> plain_prerequisites(Node task) const { return followed_[task]; }
  std::vector<Node> prerequisites_of(Node task) const;
  std::vector<Node> temps_made_by(Node task) const;
  // Returns the temp files that the task reads, and those of its plain_prerequisites() tasks, which it may read without
  // saying so. A subgraph's task with no other prerequisite uses its maker's temp files.
  std::vector<Node> temps_used_by(Node task) const;

  const Nesting& nesting() const { return nesting_; }
  // The tasks that make a subgraph, each with its tasks once they have joined.
  const std::map<Node, const TaskStream*>& subgraphs() const { return subgraphs_; }
  bool makes_a_subgraph(Node task) const { return subgraphs_.contains(task); }
  std::vector<Node> makers_of_unknown_subgraphs() const;
  // Returns the names of the outermost makers above the subgraphs that are not known yet.
  std::set<std::string, std::less<>> origins_of_unknown_subgraphs() const;
  // Whether the task comes after a subgraph, and whether it comes after one that has yet to join.
  bool follows_a_subgraph(Node task) const { return !follows_a_subgraph_.empty() && follows_a_subgraph_[task]; }
  bool awaits_a_subgraph(Node task) const { return !awaits_a_subgraph_.empty() && awaits_a_subgraph_[task]; }
  bool follows_an_empty_subgraph(Node task) const { return follows_a_subgraph(task) && follows_an_empty_one_[task]; }
  bool is_dropped(Node task) const { return part_of(task).is_dropped; }
  // For each task, whether it comes after the subgraph of one of these makers.
  std::vector<bool> after_subgraphs_of(const std::vector<Node>& makers) const;

  // Returns the task with the defaults applied and expanded, and with only the `deps` that it states.
  Task as_written(Node number) const;
  // The task, with all its prerequisites in `deps`.
  Task task(Node number) const;

  // Throws a data error if the task lacks an input that no task makes.
  void refuse_absent_inputs(Node number) const;
  // Throws a TaskError if clearing a task's output, or opening its redirection, would destroy the log.
  void refuse_clearing_log(const std::string& log) const;

 private:
  // The tasks of one stream or list.
  struct Part {
    Node first = 0;
    Node size = 0;
    std::shared_ptr<const TaskStream> stream;
    MakeTask make_task;  // where there is no stream
    Node maker = kNoNode;
    bool is_dropped = false;
  };
  struct Draft;

  explicit TaskGraph(std::vector<Part> parts);
  const Part& part_of(Node task) const;
  Location where(Node task) const;
  TaskError located(Node task, const std::string& problem) const;
  void add(const Task& task, Draft& draft);
  void link(Draft& draft);
  void resolve_forward_edges(Draft& draft) const;
  void refuse_cycles() const;

  std::vector<Part> parts_;
  Names names_;
  FileLinks files_;
  std::vector<bool> declares_inputs_;
  Adjacency followed_;
  Adjacency successors_;
  Nesting nesting_;
  std::map<Node, const TaskStream*> subgraphs_;
  std::vector<bool> follows_a_subgraph_;
  std::vector<bool> awaits_a_subgraph_;
  std::vector<bool> follows_an_empty_one_;
};

}  // namespace tu::run
