#include "observer/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include "host/wire.h"
#include "observer/notifications.h"
#include "observer/report.h"
#include "process/launch.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

// With the last option, the kernel kills every process of the task if we die, so none runs on unseen or hangs.
constexpr long kOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                          PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;

// Signals are for the task, and a descriptor that we kept would hold a pipe open for as long as its daemons live.
void detach_from_task() {
  sigset_t all{};
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  setsid();
  for (const std::string& name : try_list_directory("/proc/self/fd")) {
    if (const int64_t fd = to_integer(name).value_or(0); fd > STDERR_FILENO) close(static_cast<int>(fd));
  }
  raise_descriptor_limit();  // Each thread of the task takes a descriptor.
}

class Tracer {
 public:
  Tracer(const ObserverSetup& setup, Fd listener) : setup_(setup), listener_(std::move(listener)), recorder_(setup) {}

  // This runs on a thread of its own.
  void follow_notifications() {
    if (!listener_) return;
    serve_notifications(listener_, [this](pid_t id, const Call& call, const auto& arguments, const auto& is_waiting) {
      record(id, is_waiting, [&](Tracee& thread) {
        thread.set_arguments(arguments);
        recorder_.note_call(thread, call);
      });
    });
  }

  void follow_to_the_end() {
    for (;;) {
      int status = 0;
      const pid_t thread = waitpid(-1, &status, __WALL);
      if (thread < 0 && errno == EINTR) continue;
      if (thread < 0) return;
      WIFSTOPPED(status) ? handle_stop(thread, status) : forget(thread);
    }
  }

  // Another thread may call this. Nothing is recorded afterwards.
  ObserverReport report(const std::function<bool()>& should_give_up) {
    {
      const std::lock_guard lock(mutex_);
      is_over_ = true;
    }
    return make_report(setup_, recorder_, should_give_up);
  }

 private:
  void handle_stop(pid_t thread, int status) {
    const int event = status >> 16;
    const int signal = WSTOPSIG(status);
    if (event == PTRACE_EVENT_SECCOMP || event == PTRACE_EVENT_EXEC) record_stop(thread, event);
    if (event == 0 && listener_) restart_if_it_waited_for_us(thread);
    // A thread that a signal has stopped must stay so until SIGCONT. Any other stop of this event has SIGTRAP.
    const bool stays_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    ptrace(stays_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread, nullptr, static_cast<long>(event == 0 ? signal : 0));
  }

  void record_stop(pid_t id, int event) {
    unsigned long message = 0;
    const auto is_stopped = [id, &message] { return ptrace(PTRACE_GETEVENTMSG, id, nullptr, &message) == 0; };
    if (!is_stopped()) return;
    // A thread that starts a program takes the id of its process. The message is its former one.
    if (event == PTRACE_EVENT_EXEC) forget(static_cast<pid_t>(message));
    record(id, is_stopped, [&](Tracee& thread) {
      if (event == PTRACE_EVENT_EXEC) return recorder_.note_program(thread);
      if (message >= observed_calls().size()) return recorder_.note_escape("it ran a program of another architecture");
      thread.read_arguments();
      recorder_.note_call(thread, observed_calls()[message]);
    });
  }

  // A thread that is no longer waiting has been killed or interrupted, and that is why it could not be inspected.
  void record(pid_t id, const std::function<bool()>& is_waiting, const auto& note) {
    const std::lock_guard lock(mutex_);
    if (is_over_) return;
    Tracee& thread = threads_.try_emplace(id, id).first->second;
    try {
      note(thread);
    } catch (const Error&) {
      const std::string name = try_read_file(thread.proc("comm")).value_or("a process");
      if (is_waiting()) recorder_.note_escape(sformat("{} could not be inspected", printable(trim(name))));
    }
  }

  void forget(pid_t thread) {
    const std::lock_guard lock(mutex_);
    threads_.erase(thread);
    if (!is_over_) recorder_.note_exit(thread);
  }

  const ObserverSetup& setup_;
  Fd listener_;
  Recorder recorder_;
  std::unordered_map<pid_t, Tracee> threads_;
  std::mutex mutex_;
  bool is_over_ = false;
};

}  // namespace

void trace_command(Channel supervisor) {
  detach_from_task();
  std::optional<Message> message = supervisor.receive();
  Fd listener = supervisor.take_descriptor();
  if (message && message->type == MessageType::listener) message = supervisor.receive();
  if (!message) _exit(0);
  const auto setup = wire::decode<ObserverSetup>(message->body);
  Tracer tracer(setup, std::move(listener));
  std::thread([&tracer] { tracer.follow_notifications(); }).detach();
  const bool is_tracing = ptrace(PTRACE_SEIZE, setup.pid, nullptr, kOptions) == 0;
  supervisor.send(MessageType::sync, is_tracing ? "" : std::strerror(errno));
  if (!is_tracing) _exit(0);
  std::thread reporter([&] {
    const auto has_supervisor_left = [&supervisor] { return readable(supervisor.fd()); };
    if (supervisor.receive()) supervisor.send(MessageType::outcome, wire::encode(tracer.report(has_supervisor_left)));
  });
  tracer.follow_to_the_end();
  reporter.join();
  _exit(0);
}

}  // namespace tu::run
