// Reads the tasks that the options give: a stream, a list or one command.
#pragma once

#include "cli/options.h"
#include "sources/sources.h"

namespace tu::run {

KnownGraph load(const Options& options, const NeedsOf& needs_of);
// The one command, after stand-ins for its --dep, which are not wanted.
KnownGraph load_one(const Options& options);

void print_tasks(const Options& options);

}  // namespace tu::run
