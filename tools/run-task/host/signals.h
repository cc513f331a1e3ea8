// Takes the signals that run-task passes on, as data from a descriptor.
#pragma once

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <utility>
#include <vector>

#include "process/launch.h"
#include "sys/fd.h"
#include "text/units.h"

namespace tu::run {

// An interrupt is a signal that run-task has received, or an order to end a whole task. Such orders come from --cancel,
// --deadline and --on-failure kill.
struct Interrupt {
  enum class Cause { signal, request, deadline, failure };

  int signal = 0;
  bool to_group = false;  // It was sent to our whole process group, which the commands join.
  Clock::time_point at = Clock::now();
  Cause cause = Cause::signal;
};

inline bool cancels(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

inline bool is_ignored(int signal) {
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  return current.sa_handler == SIG_IGN;
}

// Only one reader can take a signal, but a listener hears of every signal that any `Signals` of this process takes.
// A process has at most one listener at a time.
class SignalListener {
 public:
  SignalListener() { current = this; }
  SignalListener(const SignalListener&) = delete;
  SignalListener& operator=(const SignalListener&) = delete;
  ~SignalListener() { current = nullptr; }

  static void tell(int signal) {
    if (current != nullptr) current->heard_.push_back(signal);
  }
  std::vector<int> take_heard() { return std::exchange(heard_, {}); }

 private:
  static inline SignalListener* current = nullptr;
  std::vector<int> heard_;
};

class Signals {
 public:
  // A signal that was ignored at the start, as under nohup, stays ignored.
  explicit Signals(bool with_children = false) {
    remember_inheritance();
    sigset_t taken{};
    sigemptyset(&taken);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM}) {
      if (!is_ignored(signal)) sigaddset(&taken, signal);
    }
    if (with_children) sigaddset(&taken, SIGCHLD);
    // When blocked, SIGPIPE and SIGXFSZ become errors from write(), so the record can still be saved.
    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, nullptr);
    fd_ = Fd(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) throw os_error("cannot watch for signals");
  }

  int fd() const { return fd_.get(); }

  // Returns nothing if no signal is pending.
  std::optional<Interrupt> take() {
    signalfd_siginfo info{};
    if (read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
    const auto signal = static_cast<int>(info.ssi_signo);
    if (cancellation_ == 0 && cancels(signal)) cancellation_ = signal;
    SignalListener::tell(signal);
    const bool from_keyboard = info.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    return Interrupt{signal, from_keyboard};
  }

  static void drop_pending(int signal) {
    sigset_t only{};
    sigemptyset(&only);
    sigaddset(&only, signal);
    const timespec now{};
    sigtimedwait(&only, nullptr, &now);
  }

  // Returns the first signal taken that cancels a run, or 0.
  int cancellation() const { return cancellation_; }

 private:
  Fd fd_;
  int cancellation_ = 0;
};

}  // namespace tu::run
