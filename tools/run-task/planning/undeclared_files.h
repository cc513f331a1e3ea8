// Finds a missing edge where neither end declares the file: one observed task wrote it, and another read it.
//
// That fails no task, since the file may be a cache or an index that whichever task comes first makes for all. A reader
// that got an older version is not up to date, so the next --resume runs it again.
#pragma once

#include "planning/graph_examiner.h"

namespace tu::run {

class UndeclaredFiles {
 public:
  explicit UndeclaredFiles(const GraphExaminer& examiner) : examiner_(examiner) {}

  void note(Node task, const Outcome& outcome);
  // This looks at the files that the run has written. The warning names the first, and counts the rest.
  void warn_of_missing_edges() const;

 private:
  struct Use {
    Node task;
    std::string path;
  };

  const GraphExaminer& examiner_;
  std::unordered_map<std::string, Use> writers_;  // by key
};

}  // namespace tu::run
