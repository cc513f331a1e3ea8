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
// Call this when the attempt was lost with its node. A task's first loss costs none of its retries. Later losses do,
// since the task may be their cause, and would take every node down.
void allow_for_loss(Attempt& attempt);

// How a resumed run starts a task whose `last` attempt did not succeed: with the retry that was due, or else anew,
// and either way with as much as that attempt had grown to ask for.
Attempt resumed_attempt(Attempt first, const Record& last, double grow);

// Says what must not start once a task's last attempt has ended with this status.
Skip skipped_after(Status status, OnFailure on_failure);

// Returns the attempt that `record` tells of, given an `earlier` attempt at the same task. This lets retries go on from
// one that another process made.
Attempt as_recorded(Attempt earlier, const Record& record);

}  // namespace tu::run
