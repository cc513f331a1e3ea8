// Collects what reaches a supervisor from outside during an attempt: run-task's messages, its death, and signals.
#pragma once

#include <poll.h>

#include "host/channel.h"
#include "host/signals.h"
#include "host/wire.h"
#include "model/attempt.h"
#include "process/fatal_signal.h"
#include "resources/lock_set.h"

namespace tu::run {

class Inbox : public Waiter {
 public:
  explicit Inbox(Channel& channel) : channel_(channel) {}

  unsigned wait(std::span<const int> fds, Deadline deadline) override {
    if (channel_.has_message()) {
      receive();
      return 0;
    }
    std::vector<pollfd> watched{{abandoned_ ? -1 : channel_.fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}};
    for (const int fd : fds) watched.push_back({fd, POLLIN, 0});
    const int64_t left =
        deadline ? std::max<int64_t>(0, std::chrono::nanoseconds(*deadline - Clock::now()).count()) : 0;
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr);
    if (watched[0].revents != 0) receive();
    if (watched[1].revents != 0) take_signals();
    unsigned ready = 0;
    for (size_t i = 0; i < fds.size(); ++i) ready |= watched[i + 2].revents != 0 ? 1U << i : 0;
    return ready;
  }

  // Returns once every signal that run-task had received by now has come.
  void sync() {
    channel_.send(MessageType::sync);
    while (!abandoned_ && receive()) {
    }
    take_signals();
  }

  void reset() {
    interrupts_.clear();
    cancellation_ = 0;
    cause_ = Interrupt::Cause::signal;
  }

  void tell(const Activity& activity) { channel_.send(MessageType::activity, wire::encode(activity)); }
  void share_lease(std::span<const int> fds) { channel_.send_descriptors(MessageType::lease, fds); }

  // Returns the first signal that cancelled the attempt, or 0.
  int cancellation() const { return cancellation_; }
  bool abandoned() const { return abandoned_; }
  bool should_give_up() const override { return abandoned_ || cancellation_ != 0; }

  // Says why the attempt was given up, for its record.
  std::string reason() const {
    if (cause_ == Interrupt::Cause::request) return "cancelled by --cancel";
    if (cause_ == Interrupt::Cause::failure) return "cancelled because another task failed";
    if (cause_ == Interrupt::Cause::deadline) return "cancelled at the deadline";
    return cancellation_ != 0 ? "cancelled by " + signal_name(cancellation_) : "run-task was killed";
  }

  bool take_child_event() { return std::exchange(child_event_, false); }
  std::vector<Interrupt> take_interrupts() { return std::exchange(interrupts_, {}); }

 private:
  // Returns false for the answer to a sync, and when run-task has gone.
  bool receive() {
    const auto message = channel_.receive();
    abandoned_ = !message;
    if (!message || message->type != MessageType::interrupt) return false;
    const int signal = interrupts_.emplace_back(wire::decode<Interrupt>(message->body)).signal;
    if (cancellation_ == 0) cause_ = interrupts_.back().cause;
    if (cancellation_ == 0 && cancels(signal)) cancellation_ = signal;
    return true;
  }

  void take_signals() {
    while (const auto taken = signals_.take()) {
      child_event_ = child_event_ || taken->signal == SIGCHLD;
      // Whoever signals a supervisor, as Slurm does, signals run-task and the command as well.
      if (cancellation_ == 0 && cancels(taken->signal)) cancellation_ = taken->signal;
    }
  }

  Channel& channel_;
  Signals signals_{true};
  std::vector<Interrupt> interrupts_;
  int cancellation_ = 0;
  Interrupt::Cause cause_ = Interrupt::Cause::signal;
  bool abandoned_ = false;
  bool child_event_ = false;
};

}  // namespace tu::run
