// signal-witness reads a signal's number on stdin, and answers with the time at which it last got that signal. See
// host/group_witness.h.
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

int main() {
  using Clock = std::chrono::steady_clock;
  sigset_t all{};
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  if (fork() != 0) return wait(nullptr) > 0 ? 0 : 1;

  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  std::array<Clock::time_point, NSIG> times{};
  for (;;) {
    std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}}};
    if (signals < 0 || poll(watched.data(), watched.size(), -1) < 0) return 1;
    for (signalfd_siginfo info{}; read(signals, &info, sizeof info) > 0;) times.at(info.ssi_signo) = Clock::now();
    if (watched[0].revents == 0) continue;
    int asked = 0;
    if (read(STDIN_FILENO, &asked, sizeof asked) <= 0) return 0;
    if (write(STDOUT_FILENO, &times.at(asked), sizeof times[0]) < 0) return 1;
    times.at(asked) = {};
  }
}
