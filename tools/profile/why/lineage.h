// Walks from the makers of a file back to the raw inputs, nearest first, and compares each task's files with the disk.
#pragma once

#include "why/makers.h"

namespace tu::profile {

struct TracedFile {
  Fingerprint print;
  std::string key;
  FileState state;
  Origin origin;  // set only for a file that the task read
};

struct TracedTask {
  Record record;  // without its files, which follow
  std::string directory;
  std::vector<TracedFile> inputs;
  std::vector<TracedFile> named;
  std::vector<TracedFile> reads;  // The reads and the writes are those that --observe saw.
  std::vector<TracedFile> writes;
  std::vector<TracedFile> outputs;
  std::vector<TracedFile> left;
};

// Each attempt is visited once, however many paths lead to it.
void walk_lineage(const Attempts& attempts, Makers& makers, FileStates& states, const Origin& start,
                  const std::function<void(const TracedTask&)>& visit);

}  // namespace tu::profile
