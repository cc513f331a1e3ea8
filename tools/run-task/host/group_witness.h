// Tells a signal that was sent to our whole process group, and so has reached the commands, from a signal that was sent
// to us alone. The kernel does not say which it was, so an idle process, the witness, stays in the group and notes what
// it is sent. Like a command, the witness is our grandchild and has another name, so `pkill -P` and `pkill run-task`
// miss it.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "host/signals.h"
#include "process/launch.h"
#include "sys/environment.h"
#include "sys/fd.h"
#include "text/units.h"

namespace tu::run {

constexpr std::string_view kWitnessName = "signal-witness";

class GroupWitness {
 public:
  ~GroupWitness() {
    if (!socket_) return;
    socket_.reset();
    wait_for(pid_);
  }

  pid_t pid() const { return pid_; }
  bool has_started() const { return has_started_; }

  // With no witness every signal is passed on, which at worst is once too often.
  void start() {
    has_started_ = true;
    try {
      auto [ours, its] = socket_pair(SOCK_SEQPACKET);
      const std::string program = installed_path(sformat("libexec/taskutils/{}", kWitnessName));
      pid_ = launch({.argv = {program}, .stdio = {its.get(), its.get(), its.get()}}).pid;
      socket_ = std::move(ours);
    } catch (const Error&) {
      socket_.reset();
    }
  }

  // If the whole group got a signal that we have just taken, this notes that, and when, in `interrupt`.
  void note_if_sent_to_group(Interrupt& interrupt) {
    std::optional<Clock::time_point> time = ask(interrupt.signal);
    if (!time && socket_) {
      // timeout(1) signals us first and the group next.
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      time = ask(interrupt.signal);
    }
    if (!time) return;
    interrupt.to_group = true;
    interrupt.at = *time;
    Signals::drop_pending(interrupt.signal);  // It may have been sent to us as well.
  }

 private:
  std::optional<Clock::time_point> ask(int signal) {
    Clock::time_point time;
    const bool answered = socket_ && send(socket_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
                          readable(socket_.get(), 2000) && read(socket_.get(), &time, sizeof time) == sizeof time;
    if (!answered) socket_.reset();
    // An older signal was meant for the witness alone.
    return answered && Clock::now() - time < std::chrono::seconds(1) ? std::optional(time) : std::nullopt;
  }

  Fd socket_;
  pid_t pid_ = -1;
  bool has_started_ = false;
};

}  // namespace tu::run
