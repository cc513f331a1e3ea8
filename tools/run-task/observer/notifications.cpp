#include "observer/notifications.h"

#include <poll.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "observer/path_walk.h"

namespace tu::run {
namespace {

// These are defined here because the kernel's headers may be older than the kernel that runs the program.
constexpr unsigned long kSetFlags = _IOW('!', 4, uint64_t);  // SECCOMP_IOCTL_NOTIF_SET_FLAGS
constexpr unsigned long kHandOverOnOneCpu = 1;               // SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP
constexpr uint32_t kGoOn = 1;                                // SECCOMP_USER_NOTIF_FLAG_CONTINUE

bool is_notified(const Call& call) {
  return call.action == Action::open || call.action == Action::examine || call.action == Action::examine_link ||
         call.action == Action::read_link;
}

// Returns null for a call that is not notified.
const Call* notified_call(int number) {
  static const std::map<int, const Call*> by_number = [] {
    std::map<int, const Call*> calls;
    for (const Call& call : observed_calls()) {
      if (is_notified(call)) calls[seccomp_syscall_resolve_name(call.name)] = &call;
    }
    return calls;
  }();
  const auto found = by_number.find(number);
  return number >= 0 && found != by_number.end() ? found->second : nullptr;
}

}  // namespace

void serve_notifications(const Fd& listener, const NoteCall& note) {
  ioctl(listener.get(), kSetFlags, kHandOverOnOneCpu);
  seccomp_api_get();  // libseccomp needs this call before it will take notifications.
  for (pollfd end{listener.get(), 0, 0}; end.revents == 0;) {
    seccomp_notif request{};
    if (seccomp_notify_receive(listener.get(), &request) != 0) {
      poll(&end, 1, 0);
      continue;
    }
    Tracee::Arguments arguments{};
    std::ranges::copy(request.data.args, arguments.begin());
    note(static_cast<pid_t>(request.pid), *notified_call(request.data.nr), arguments,
         [&] { return seccomp_notify_id_valid(listener.get(), request.id) == 0; });
    seccomp_notif_resp response{.id = request.id, .flags = kGoOn};
    seccomp_notify_respond(listener.get(), &response);
  }
}

#if defined(__x86_64__)

// To open a FIFO or a terminal is to wait for it, and a program may use a signal to end that wait.
static bool may_wait_to_open(const Tracee& thread, const Call& call) try {
  constexpr unsigned kMemoryDevices = 1;  // such as /dev/null
  struct stat info {};
  if (stat(walk_path(thread.path(call.first), true, thread.id()).path.c_str(), &info) != 0) return false;
  return S_ISFIFO(info.st_mode) || (S_ISCHR(info.st_mode) && major(info.st_rdev) != kMemoryDevices);
} catch (const Error&) {
  return false;
}

Fd load_notifying_filter() {
  utsname system{};
  std::pair<int, int> version;
  const bool is_recent = uname(&system) == 0 &&
                         std::sscanf(system.release, "%d.%d", &version.first, &version.second) == 2 &&
                         version >= std::pair(6, 6);
  return is_recent ? load_filter_that_notifies(is_notified) : Fd();
}

void restart_if_it_waited_for_us(pid_t thread) {
  constexpr int64_t kRestartIfTheHandlerAsks = -512;  // ERESTARTSYS
  constexpr int64_t kRestartAlways = -513;            // ERESTARTNOINTR
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0) return;
  const Call* call = notified_call(static_cast<int>(registers.orig_rax));
  if (call == nullptr || static_cast<int64_t>(registers.rax) != kRestartIfTheHandlerAsks) return;
  Tracee caller(thread);
  caller.set_arguments({registers.rdi, registers.rsi});
  if (call->action == Action::open && may_wait_to_open(caller, *call)) return;
  registers.rax = kRestartAlways;
  ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}

#else  // Other architectures keep an interrupted call in other ways, so there every call is a stop.

Fd load_notifying_filter() { return {}; }
void restart_if_it_waited_for_us(pid_t /*thread*/) {}

#endif

}  // namespace tu::run
