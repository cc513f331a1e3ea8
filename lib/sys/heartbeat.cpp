#include "sys/heartbeat.h"

#include <cerrno>
#include <csignal>
#include <ctime>
#include <optional>
#include <utility>

namespace tu {
namespace {

std::function<void()> current_beat;

// SIGURG is ignored by default, and is again in any program that we start.
void set_timer(long nanoseconds) {
  static const std::optional<timer_t> timer = []() -> std::optional<timer_t> {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(SIGURG, &action, nullptr);
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGURG;
    timer_t made{};
    return timer_create(CLOCK_MONOTONIC, &event, &made) == 0 ? std::optional(made) : std::nullopt;
  }();
  const itimerspec every{{0, nanoseconds}, {0, nanoseconds}};
  if (timer) timer_settime(*timer, 0, &every, nullptr);
}

}  // namespace

Heartbeat::Heartbeat(std::function<void()> beat) {
  current_beat = std::move(beat);
  set_timer(50'000'000);
}

Heartbeat::~Heartbeat() {
  set_timer(0);
  current_beat = nullptr;
}

bool was_interrupted() {
  if (errno != EINTR) return false;
  if (current_beat) {
    std::function<void()> beat = std::exchange(current_beat, nullptr);  // it may itself be interrupted
    beat();
    current_beat = std::move(beat);
  }
  return true;
}

}  // namespace tu
