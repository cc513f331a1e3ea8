// Which task makes each file, and which tasks read it. A task reads an output if one of its inputs is that output,
// lies inside it, holds it, or is a pattern that matches it. Outputs are numbered, and known by their file_key().
// Through symbolic links they may have other names too, and a link that an input holds or matches may lead to one.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "graph/adjacency.h"
#include "task/task_files.h"
#include "task/task_paths.h"

namespace tu {

// A data error that is found only once a graph is whole. Of the tasks that it is about, `task` came last.
class TaskError : public Error {
 public:
  TaskError(Node task, const std::string& problem) : Error(ErrorKind::data, problem), task_(task) {}
  Node task() const { return task_; }

 private:
  Node task_;
};

class FileLinks {
 public:
  using NameOf = std::function<std::string_view(Node task)>;

  // add() and link() throw a data error for files that cannot work together, such as an output with two makers.
  void add(Node number, const Task& task, const NameOf& name_of);
  // Call this once all the `tasks` have been added. It returns an edge from each maker to each of its readers. No guess
  // at what a pattern will match goes against the `given` edges. Where tasks are not numbered in their order, `places`
  // has the place of each, which orders a pattern's files.
  Edges link(Node tasks, const NameOf& name_of, std::span<const Edge> given = {}, std::span<const Node> places = {});

  // Whether no task has a file.
  bool empty() const { return empty_; }
  Node outputs() const { return keys_.size(); }
  std::string_view key(Node output) const { return keys_[output]; }
  // Returns the output's key, and the other keys that lead to it through links.
  Strings names(Node output) const;
  // What inputs_of() takes for this task, whose number is `reader`. It is empty for a task with no pattern.
  Strings promised_to(Node reader, const Task& task) const;
  // Returns the path by which the temp file is to be deleted.
  std::string place(Node temp) const;
  Node maker(Node output) const { return makers_[output]; }
  std::vector<Node> outputs_of(Node task) const;
  bool is_temp(Node output) const { return is_temp_[output]; }
  // Whether a link in an input leads to this temp file, whose deletion would therefore change that input.
  bool is_behind_an_inner_link(Node temp) const { return behind_inner_links_.contains(temp); }
  bool has_temps() const { return has_temps_; }
  // The input directories that hold outputs, by each of their keys, with the tasks that read them.
  const std::map<std::string, std::vector<Node>, std::less<>>& read_directories() const { return read_directories_; }
  bool is_in_a_read_directory(std::string_view key) const;
  // The tasks with a pattern that may match outputs, ascending.
  const std::vector<Node>& pattern_readers() const { return pattern_readers_; }
  // The paths inside the output that other tasks declare as inputs.
  Strings inputs_inside(Node output) const;
  std::span<const Node> read_by(Node task) const { return empty_ ? std::span<const Node>() : reads_[task]; }
  // Returns the makers of the outputs that the task reads, in ascending order.
  std::vector<Node> makers_for(Node task) const;
  // Whether each of the task's inputs is an output of the graph, by that very name.
  bool reads_only_outputs(Node task) const { return empty_ || !has_other_inputs_[task]; }

  // The output that is this file, or a directory above it.
  std::optional<Node> output_around(std::string_view key) const;
  // If the output is now a symbolic link, returns the temp outputs that it leads to or into.
  std::vector<Node> temps_behind(Node output) const;
  bool holds_outputs(std::string_view key) const { return directories_.find(key).has_value(); }
  // Whether a task has the file as its stdout or its stderr.
  bool is_redirection(std::string_view key) const { return redirections_.find(key).has_value(); }
  // Throws a data error if clearing an output would take this file with it. `what` is the file's name in the message.
  void refuse_clearing(const std::string& path, std::string_view what, const NameOf& name_of) const;
  // Whether an output or a redirection is this file or holds it, under this name or its real one.
  bool covers(const std::string& key) const;
  // Whether tasks write this file or directory, or some of what this pattern matches.
  bool is_made(std::string_view key) const;

 private:
  struct Input {
    Node task;
    std::string_view key;
    std::string_view pattern;  // empty if it is none
    Strings behind;            // the other keys that links give it
    bool is_a_directory;
  };
  struct Name {
    std::string_view key;
    Node output;
  };
  // What link() finds.
  struct Findings {
    Edges reads;    // from a task to an output
    Edges guesses;  // the same, where the task may not need the output, so that no cycle is closed for it
    std::vector<std::pair<std::string, Node>> aliases;
    std::unordered_map<std::string, std::vector<Node>> possible_directories;  // by pattern
    std::unordered_map<std::string, std::vector<Node>> behind_links;          // by pattern or directory
  };

  void add_output(Node number, const Task& task, const File& file, const NameOf& name_of);
  void add_redirection(Node number, const File& file, const NameOf& name_of);
  void add_alias(std::string_view key, Node output);
  void add_input(Node number, const Task& task, const std::string& path, bool may_be_a_pattern, const Strings& emptied);
  std::optional<Node> output_at(std::string_view key) const;
  std::span<const Name> starting_with(std::string_view prefix);
  std::span<const Name> ending_with(std::string_view ending);
  std::vector<Node> outputs_under(std::string_view directory);
  std::vector<Name> names_matching(const std::string& pattern);
  std::vector<Node> directories_for(std::string_view pattern, Findings& findings);
  void add_reads_through_inner_links(const Input& input, std::string_view directory, Findings& findings);
  std::vector<Node> outputs_matching(const Input& input, Findings& findings);
  std::vector<Node> outputs_read(const Input& input, Findings& findings, const NameOf& name_of);
  void refuse_nested_outputs(const NameOf& name_of) const;
  Edges possible_guesses(Node tasks, const Findings& findings, std::span<const Edge> given) const;

  bool empty_ = true;
  bool has_temps_ = false;
  std::map<std::string, std::vector<Node>, std::less<>> read_directories_;
  std::vector<Node> pattern_readers_;
  Names keys_;
  Nodes makers_;
  std::vector<bool> is_temp_;
  std::vector<bool> is_kept_;
  std::vector<bool> has_other_inputs_;              // by task
  Names redirections_;                              // by their real keys
  Nodes redirectors_;                               // the task of each
  std::multimap<Node, std::string> inputs_inside_;  // by output
  std::map<Node, std::string> places_;              // of temp outputs whose keys may prove wrong
  Names aliases_;                                   // other keys of outputs
  Nodes aliased_;                                   // the output of each
  std::unordered_multimap<Node, Node> aliases_of_;
  Names directories_;  // that hold an output, at any depth
  Names made_inputs_;  // patterns and links that lead to an output
  std::set<Node> behind_inner_links_;
  LinkFollower links_;
  std::vector<Name> by_key_;     // sorted when that is first needed
  std::vector<Name> by_ending_;  // likewise
  size_t names_tried_ = 0;
  std::vector<Input> inputs_;
  Arena text_;
  Adjacency reads_;  // from a task to outputs
};

}  // namespace tu
