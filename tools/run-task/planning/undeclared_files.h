// Finds a missing edge where neither end declares the file: one observed task wrote it, and another read it.
//
// Such a file may be a cache or an index that whichever task comes first makes for all, so it only draws a warning. But
// if a reader got an older version than the run has left, its result is out of date, and the run fails.
#pragma once

#include "engine/tally.h"
#include "planning/graph_examiner.h"

namespace tu::run {

class UndeclaredFiles {
 public:
  explicit UndeclaredFiles(const GraphExaminer& examiner) : examiner_(examiner) {}

  void note(Node task, const Outcome& outcome);
  // Looks at the files that the run has written. The message names one reader, and counts the rest.
  void report_missing_edges(Tally& tally) const;

 private:
  struct Use {
    Node task;
    std::string path;
  };

  const GraphExaminer& examiner_;
  std::unordered_map<std::string, Use> writers_;  // by key
};

}  // namespace tu::run
