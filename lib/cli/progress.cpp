#include "cli/progress.h"

#include <unistd.h>

#include "sys/environment.h"
#include "text/text.h"

namespace tu::cli {
namespace {

bool line_on_screen = false;

void put(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

Progress::Progress(bool wanted)
    : enabled_(wanted && is_live_terminal(STDERR_FILENO)), next_(Clock::now() + 2 * kInterval) {}

void Progress::show(std::string_view line) {
  next_ = Clock::now() + kInterval;
  if (tcgetpgrp(STDERR_FILENO) != getpgrp()) return;  // a background job keeps off the prompt
  const size_t columns = terminal_columns(STDERR_FILENO);
  put(std::string(kEraseLine) + printable(line).substr(0, columns > 1 ? columns - 1 : 79));
  line_on_screen = true;
}

void Progress::erase() {
  if (line_on_screen) put(kEraseLine);
  line_on_screen = false;
}

bool Progress::shown() { return line_on_screen; }

}  // namespace tu::cli
