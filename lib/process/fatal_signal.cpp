#include "process/fatal_signal.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "text/text.h"

namespace tu {

std::string signal_name(int signal) {
  static const std::map<int, std::string_view> names{
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},   {SIGTRAP, "TRAP"}, {SIGABRT, "ABRT"},
      {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"}, {SIGUSR1, "USR1"}, {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"},
      {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"}, {SIGTERM, "TERM"}, {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}};
  if (names.contains(signal)) return sformat("SIG{}", names.at(signal));
  return sformat("signal {}", signal);
}

void die_by(int signal) {
  prctl(PR_SET_DUMPABLE, 0);  // our core would overwrite the command's
  std::signal(signal, SIG_DFL);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  _exit(128 + signal);  // process 1 of a namespace outlives its own signal
}

}  // namespace tu
