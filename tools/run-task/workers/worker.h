// The node's side of --workers. It runs the attempts that arrive on stdin as a local run would, and answers on stdout.
#pragma once

#include "engine/executor.h"

namespace tu::run {

// Ends all its tasks when stdin closes. Returns the exit status.
int serve_as_worker(const MakeExecutor& make_executor);

}  // namespace tu::run
