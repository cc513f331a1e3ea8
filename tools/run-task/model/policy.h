// The one policy for retries, growth and failure, in every mode. Pure logic.
#pragma once

#include "model/attempt.h"

namespace tu::run {

enum class Skip { nothing, dependants, everything };

struct Decision {
  std::optional<Attempt> retry;
  Skip skip = Skip::nothing;  // if there is no retry, or the run stops before it is made
};

// After a timeout or an oom, the retry asks for `grow` times as much of what ran out.
Decision after_attempt(const Attempt& attempt, Status status, double grow);
// What must not start once a task has ended so for good.
Skip skipped_after(Status status, OnFailure on_failure);

// The attempt that `record` tells of, where `earlier` is an earlier one at the same task. So retries go on from one
// that another process made.
Attempt as_recorded(Attempt earlier, const Record& record);

}  // namespace tu::run
