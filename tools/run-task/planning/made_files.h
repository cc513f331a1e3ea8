// For --clean: the files that a log's tasks have made in this checkout, and who may still need each.
#pragma once

#include "planning/graph_examiner.h"

namespace tu::run {

struct MadeFile {
  Fingerprint print;      // the file as the last attempt to record it left it
  bool is_older = false;  // an earlier release, which cleared nothing, recorded it
  bool is_of_a_subgraph = false;
  bool is_of_a_live_task = false;  // it was made by a run-task inside a task that is still in the graph
};

struct MadeFiles {
  std::map<std::string, MadeFile, std::less<>> by_key;
  // The keys of what the tasks of subgraphs read and named, if any subgraph is unknown.
  std::set<std::string> read_by_subgraphs;
};

MadeFiles read_made_files(const GraphExaminer& examiner);

}  // namespace tu::run
