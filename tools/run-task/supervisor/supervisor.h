// A supervisor runs attempts one after another and writes their records.
//
// It is a small process, because a command's memory mark starts from its parent's. It is a subreaper, so
// that orphans stay in its tree. And it has a process group of its own, so that it outlives whatever
// kills run-task, ends the tree, and still writes the record.
#pragma once

#include "host/channel.h"
#include "host/log.h"
#include "process/launch.h"
#include "resources/binding.h"

namespace tu::run {

// Returns when run-task closes the channel.
int serve(Fd channel, Fd log, const std::string& log_path);

// Returns how many CPUs the task may use: 1, unless it has asked for more or is bound to more.
size_t cpus_of(const Task& task, const Binding& binding);
// Returns the variables that tell a task who it is and what it has been given.
Environment task_environment(const Attempt& attempt, const Settings& settings, const Record& record,
                             const Binding& binding);

// Puts the record into the outcome if it `is_returned`, and otherwise into the log.
void deliver(const Record& record, bool is_returned, Log& log, Outcome& outcome);

}  // namespace tu::run
