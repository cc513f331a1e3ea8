// The two processes that observe an attempt. model/observer_messages.h has what they say to the supervisor.
#pragma once

#include "host/channel.h"

namespace tu::run {

// Waits to be traced, loads the filter, and becomes the command. It returns only if that fails.
int wrap_command(Channel supervisor, pid_t tracer, const char* program, char** argv);

// Traces the command and its descendants, and reports when it is asked to. A call under the filter fails where there is
// no tracer, so this ends the process only once the last of them has ended, even if that is a daemon.
[[noreturn]] void trace_command(Channel supervisor);

}  // namespace tu::run
