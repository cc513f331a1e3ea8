// The latest attempt at a task, from its records in the log's order. One with several ranks is as good as the worst of
// them.
#pragma once

#include "record/record.h"

namespace tu {

struct LastAttempt {
  Micros start{-1};
  Micros end{-1};
  uint64_t run = 0;  // hashes
  uint64_t host = 0;
  uint64_t spec = 0;
  int attempt = 0;
  int retries = 0;
  int ranks_missing = 0;
  Status status = Status::unknown;

  void note(const Record& record);
  bool ok() const { return status == Status::ok && ranks_missing <= 0; }
  // Whether there has been an attempt, and neither a retry nor a rank that matters is still to come.
  bool is_final() const {
    return end.count() >= 0 && (is_failure(status) ? attempt > retries : status != Status::ok || ok());
  }
};

}  // namespace tu
