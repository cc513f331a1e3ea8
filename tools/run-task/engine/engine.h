// The one loop: a source's ready tasks go, as capacity allows, to an executor, and the policy decides what follows.
#pragma once

#include <functional>

#include "cli/progress.h"
#include "engine/executor.h"
#include "host/log.h"

namespace tu::run {

// Tells the user of what went wrong in an attempt. `retry` is null unless one follows.
void say_failure(const Report& ended, const Attempt* retry);

struct Run {
  using OnAttemptEnd = std::function<void(const Report&, const Attempt* retry)>;
  using MayRetry = std::function<bool(const Attempt& retry)>;
  Source& source;
  Executor& executor;
  Amounts capacity;
  const Settings& settings;
  Log& log;  // for the records of tasks that are skipped
  cli::Progress* progress = nullptr;
  OnAttemptEnd on_attempt_end = say_failure;
  bool slots_are_cpus = false;  // there is a slot for each CPU because no -j was given
  bool notes_starts = false;    // starts are noted beside the kept log, in case the run is killed
  bool is_on_a_node = false;    // it carries out one order for a driver, through which --cancel reaches it
  // This is asked before each retry that the policy calls for.
  MayRetry may_retry = [](const Attempt& /*retry*/) { return true; };
  // False where this is one of many processes of a run that share a stderr, each of which would say the same.
  bool warns_of_patterns = true;
  // This is asked when a task does not fit, since GPUs are counted only once a task wants one, and a subgraph's task
  // may be the first.
  std::function<Amounts()> count_capacity;
};

Tally run_to_the_end(const Run& run);

}  // namespace tu::run
