// The wrapper of --observe, which loads the seccomp filter and then becomes the task's command.
#include <sys/prctl.h>
#include <unistd.h>

#include "host/wire.h"
#include "model/observer_messages.h"
#include "observer/notifications.h"
#include "observer/tracer.h"

namespace tu::run {

int wrap_command(Channel supervisor, pid_t tracer, const char* program, char** argv) {
  // The tracer is no ancestor, so under Yama it needs permission. Without Yama this call fails, and does no harm.
  prctl(PR_SET_PTRACER, tracer);
  // From here on nothing may open or examine a file, since the tracer is not listening yet.
  if (const Fd listener = load_notifying_filter())
    supervisor.send_descriptors(MessageType::listener, std::array{listener.get()});
  supervisor.send(MessageType::sync);
  if (!supervisor.receive()) return 125;
  fcntl(supervisor.fd(), F_SETFD, FD_CLOEXEC);
  WrapperFailure failure{.code = load_filter()};
  if (failure.code == 0) {
    execvp(program, argv);  // execvp() gives a script with no #! line to the shell.
    failure = {.is_of_exec = true, .code = errno};
  }
  supervisor.send(MessageType::outcome, wire::encode(failure));
  return 127;
}

}  // namespace tu::run
