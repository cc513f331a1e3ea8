// The one policy for retries, growth and failure, in every mode. Pure logic.
#pragma once

#include "model/attempt.h"

namespace tu::run {

enum class Skip { nothing, dependants, everything, running_too };

struct Decision {
  std::optional<Attempt> retry;
  Skip skip = Skip::nothing;  // if there is no retry, or the run stops before it is made
};

inline bool has_retries_left(const Attempt& attempt) { return attempt.number <= attempt.task.retries; }

// After a timeout or an oom, the retry asks for `grow` times as much of what ran out.
Decision after_attempt(const Attempt& attempt, Status status, double grow);
// The attempt was lost with its node. A task's first loss costs none of its retries; after that the task may be the
// cause, and would take every node.
void allow_for_loss(Attempt& attempt);

// How a resumed run starts a task whose `last` attempt did not succeed: with the retry that was due, or else anew,
// and either way with as much as that attempt had grown to ask for.
Attempt resumed_attempt(Attempt first, const Record& last, double grow);

// What must not start once a task has ended so for good.
Skip skipped_after(Status status, OnFailure on_failure);

// The attempt that `record` tells of, where `earlier` is an earlier one at the same task. So retries go on from one
// that another process made.
Attempt as_recorded(Attempt earlier, const Record& record);

}  // namespace tu::run
