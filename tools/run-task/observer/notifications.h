// A quicker way to hear of the calls that only read, which are nearly all of a compiler's or an interpreter's.
//
// A stop under ptrace wakes the tracer and then the thread, each on whatever CPU the scheduler chooses, and that often
// leaves a CPU idle. Since Linux 6.6, seccomp's user notification hands over on one CPU, in a fraction of the time.
// Where the kernel allows, a second filter asks for notifications. It takes precedence over the first filter, which
// still lists every call.
#pragma once

#include <functional>

#include "observer/tracee.h"

namespace tu::run {

// The wrapper calls this. Returns the descriptor on which the calls arrive, or nothing if it has loaded no filter.
Fd load_notifying_filter();

// The tracer calls this. It calls `note` while each call waits, and returns once the task has no process left.
// `is_waiting` returns false if the thread has been killed or interrupted meanwhile.
using NoteCall = std::function<void(pid_t thread, const Call& call, const Tracee::Arguments& arguments,
                                    const std::function<bool()>& is_waiting)>;
void serve_notifications(const Fd& listener, const NoteCall& note);

// Call this for a thread that is about to take a signal. If the signal interrupted its wait for us, a plain stat()
// would fail with EINTR, which programs do not expect. So the call is made again after the handler, as if the signal
// had come first.
void restart_if_it_waited_for_us(pid_t thread);

}  // namespace tu::run
