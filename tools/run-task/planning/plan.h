// What a run is to do with each task of a graph, as far as that can be known before anything starts. It is made once.
//
// Every task is judged by the files as they are now. If a prerequisite is to run, the verdict cannot be final, since
// the prerequisite may write just what it wrote before. Such a task is left as `if_changed`, and is judged again when
// its prerequisites are done. So is a task that comes after a subgraph which is not known yet.
#pragma once

#include "graphs/choice.h"
#include "planning/graph_examiner.h"

namespace tu::run {

enum class Need : uint8_t { none, if_changed, run };

// For which tasks a deleted temp file is made again.
enum class Remake {
  for_none,
  for_those_that_run,
  for_those_that_may,  // for Slurm jobs and dry runs, which cannot go back for a file later
};

class Plan {
 public:
  // The tasks of `presumed` are to run for a reason that the disk does not show yet.
  Plan(const GraphExaminer& examiner, Choice choice, Remake remake, const std::map<Node, Why>& presumed = {});

  Need need(Node task) const { return needs_[task]; }
  const Why& why(Node task) const { return whys_[task]; }
  bool is_wanted(Node task) const { return choice_.wanted[task]; }
  bool is_named_by_redo(Node task) const { return choice_.redo[task]; }
  // Whether this run may have to run the task.
  bool includes(Node task) const { return is_wanted(task) && need(task) != Need::none; }
  std::vector<Node> included() const;

  // Throws a data error if a task that may have to run lacks an input that no task makes.
  void refuse_absent_inputs() const;

 private:
  void judge_all();
  void raise(Node task, Need need, Why why);
  void spread();

  const GraphExaminer& examiner_;
  const TaskGraph& graph_ = examiner_.graph();
  Choice choice_;
  Remake remake_;
  std::vector<Need> needs_;
  std::vector<Why> whys_;  // for a task with no need, a reason that will count unless a prerequisite runs
  std::vector<Node> raised_;
};

}  // namespace tu::run
