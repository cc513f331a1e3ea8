#include "supervisor/inbox.h"

#include <poll.h>

#include "process/fatal_signal.h"
#include "process/launch.h"
#include "wire.h"

namespace tu::run {

void Inbox::note(const Interrupt& interrupt) {
  if (cancellation_ == 0 && cancels(interrupt.signal)) cancellation_ = interrupt.signal;
  interrupts_.push_back(interrupt);
}

bool Inbox::receive() {
  const auto message = channel_.receive();
  abandoned_ = !message;
  if (!message || message->type != MessageType::interrupt) return false;
  note(wire::decode<Interrupt>(message->body));
  return true;
}

void Inbox::take_signals() {
  while (const auto taken = signals_.take()) {
    child_event_ = child_event_ || taken->signal == SIGCHLD;
    // Whoever signals a supervisor, as Slurm does, signals run-task and the command as well.
    if (cancellation_ == 0 && cancels(taken->signal)) cancellation_ = taken->signal;
  }
}

unsigned Inbox::wait(std::span<const int> fds, std::optional<Clock::time_point> deadline) {
  if (channel_.has_message()) {
    receive();
    return 0;
  }
  std::vector<pollfd> watched{{abandoned_ ? -1 : channel_.fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}};
  for (const int fd : fds) watched.push_back({fd, POLLIN, 0});
  const int64_t left = deadline ? std::max<int64_t>(0, std::chrono::nanoseconds(*deadline - Clock::now()).count()) : 0;
  const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
  ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr);
  if (watched[0].revents != 0) receive();
  if (watched[1].revents != 0) take_signals();
  unsigned ready = 0;
  for (size_t i = 0; i < fds.size(); ++i) ready |= watched[i + 2].revents != 0 ? 1U << i : 0;
  return ready;
}

void Inbox::sync() {
  channel_.send(MessageType::sync);
  while (!abandoned_ && receive()) {
  }
  take_signals();
}

std::string Inbox::reason() const {
  return cancellation_ != 0 ? "cancelled by " + signal_name(cancellation_) : "run-task was killed";
}

void Inbox::reset() {
  interrupts_.clear();
  cancellation_ = 0;
}

}  // namespace tu::run
