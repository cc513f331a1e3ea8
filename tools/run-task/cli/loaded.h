// Reads the tasks that the options give: a stream, a list or one command.
#pragma once

#include "cli/options.h"
#include "sources/sources.h"

namespace tu::run {

KnownGraph load(const Options& options, const NeedsOf& needs_of);
// Makes a graph of the one command. Each --dep gets a stand-in task before it, which is never run.
KnownGraph load_one(const Options& options);

void print_tasks(const Options& options);

}  // namespace tu::run
