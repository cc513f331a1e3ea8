// Some successes lack a part of their basis: an earlier release did not record it, or the task was one command with
// no --resume. That part is judged by time, once; a task that is then found up to date gets a record with all of it.
#pragma once

#include "resume/facts.h"
#include "resume/history.h"

namespace tu::run {

inline bool is_incomplete(const Basis& basis) { return basis.directory.empty() || !basis.named; }

// Fills in what the success would have recorded. A file that has been written since is marked as changed.
void complete_basis(Basis& basis, const Task& task, const Past& past, const Strings& promised, const Settings& settings,
                    FactFinder& finder, FileHistory& files);

// An earlier release named a list's tasks by all the columns, in the order in which they were given.
class FormerNames {
 public:
  // `is_taken` says which names still belong to tasks.
  FormerNames(const History& history, const History::IsOurs& is_taken);

  bool empty() const { return by_spec_.empty(); }
  // Returns the name under which this task succeeded. Each former name is given out only once.
  std::optional<std::string> take(const Task& task);

 private:
  std::multimap<std::string, std::string> by_spec_;
};

}  // namespace tu::run
