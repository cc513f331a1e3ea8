// Decides which of a graph's tasks must run, from their history and their files.
//
// A task whose prerequisite is to run cannot be judged yet, since that may write just what it wrote before. It is
// left as `if_changed`, and judged when its turn comes.
#pragma once

#include <algorithm>

#include "files/changes.h"
#include "sources/choice.h"
#include "sources/history.h"

namespace tu::run {

enum class Need : uint8_t { none, if_changed, run };

// For which tasks a deleted file is made again.
enum class Remake {
  for_none,
  for_those_that_run,
  for_those_that_may,  // where there can be no second thoughts
};

// Why a task must run again whatever its files say, if it must.
Reason reason_in_record(const Task& task, const Past& past);

class Plan {
 public:
  Plan(const TaskGraph& graph, History history, Choice choice, Remake remake, int64_t hash_limit);

  Need need(Node task) const { return needs_[task]; }
  const Why& why(Node task) const { return whys_[task]; }
  bool is_wanted(Node task) const { return choice_.wanted[task]; }
  // Whether this run has anything to do about it.
  bool includes(Node task) const { return is_wanted(task) && need(task) != Need::none; }
  std::vector<Node> included() const {
    std::vector<Node> tasks;
    for (Node task = 0; task < graph_.size(); ++task) {
      if (includes(task)) tasks.push_back(task);
    }
    return tasks;
  }
  const History& history() const { return history_; }
  // Tasks that declare files, yet are taken as done on a record that has no fingerprints.
  size_t unchecked() const;

  // For --touch, which can give them some.
  void include_the_unchecked();

  // Of a task that is `if_changed`.
  Baseline baseline(Node number, const Task& task) const;
  // Whether it is only that a temp file, as the task read it, has been deleted.
  bool is_harmless(Node task, const Change& change) const;
  // Throws a data error if a task that is included lacks an input that none makes.
  void refuse_absent_inputs() const;

 private:
  void note_deleted_temps();
  void judge(Node number, Fingerprinter& fingerprinter);
  bool is_new_output(const Change& change) const;
  Why prerequisite_that_ran(Node number, const Task& task) const;
  bool follows(Node task, Node prerequisite) const;
  void raise(Node task, Need need, Why why);
  void spread();

  const TaskGraph& graph_;
  History history_;
  Choice choice_;
  Remake remake_;
  std::vector<Need> needs_;
  std::vector<Why> whys_;                          // with no need: what will count, unless a prerequisite runs
  std::unordered_map<Node, Fingerprint> deleted_;  // temp outputs, as they were made
  std::vector<Node> raised_;
};

}  // namespace tu::run
