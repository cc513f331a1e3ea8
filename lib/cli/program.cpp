#include "cli/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <system_error>

#include "cli/progress.h"
#include "sys/shared_files.h"
#include "text/text.h"

namespace tu::cli {
namespace {

const char* program_name = "taskutils";
std::array<bool, 3> was_closed{};

std::mutex stderr_turn;
std::mutex held_messages_guard;
// This is null outside a StderrTurn. A thread may outlive main(), so the text belongs to the turn and not to the
// program.
std::string* held_messages = nullptr;

// There is nowhere left to report a failure of stderr itself.
void put(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void plug_closed_descriptors() {
  for (int fd = 0; fd < 3; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) continue;
    was_closed[static_cast<size_t>(fd)] = true;
    open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
}

}  // namespace

void say(std::string_view message) {
  std::string text = sformat("{}{}: ", Progress::shown() ? kEraseLine : "", program_name);
  for (const std::string_view line : split(message, '\n')) text += printable(line) + '\n';
  std::unique_lock guard(held_messages_guard);
  if (held_messages != nullptr) {
    *held_messages += text;
    return;
  }
  guard.unlock();
  put(text);
}

StderrTurn::StderrTurn() {
  stderr_turn.lock();
  const std::lock_guard guard(held_messages_guard);
  held_messages = &messages_;
}

StderrTurn::~StderrTurn() {
  {
    const std::lock_guard guard(held_messages_guard);
    held_messages = nullptr;
  }
  if (!messages_.empty()) put(messages_);
  stderr_turn.unlock();
}

void warn(std::string_view message) { say(sformat("warning: {}", message)); }

int run_program(const char* name, const std::function<int()>& body, int failure_status) {
  program_name = name;
  plug_closed_descriptors();
  ErrorKind kind = ErrorKind::system;
  try {
    const int status = body();
    if (status == 0) flush_to_server(STDOUT_FILENO, "stdout");
    return status;
  } catch (const Error& error) {
    say(error.what());
    kind = error.kind();
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return failure_status != 0 ? failure_status : static_cast<int>(kind);
}

bool started_closed(int fd) { return was_closed.at(static_cast<size_t>(fd)); }

}  // namespace tu::cli
