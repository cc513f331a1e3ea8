#include "supervisor/redirections.h"

#include <unistd.h>

#include <algorithm>

#include "host/identity.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

static Fd create_output(const Task& task, const std::string& path) {
  const std::string full = from_cwd(task.cwd, path);
  const size_t slash = full.rfind('/');
  if (slash != std::string::npos && slash > 0 && (task.cwd.empty() || is_directory(task.cwd))) {
    make_directories(full.substr(0, slash));
  }
  // Each rank has a file of its own, since one that started late would empty a shared one.
  // Appending keeps a task's two streams from writing over each other.
  const auto is_it = [&](const std::string& kept) { return file_key(task.cwd, kept) == file_key(task.cwd, path); };
  const bool is_kept = std::ranges::any_of(task.keep, is_it);
  const auto rank = task.resources.ranks > 1 ? mpi_rank() : std::nullopt;
  return open_file(rank > 0 && !full.starts_with("/dev/") ? full + "." + std::to_string(*rank) : full,
                   O_WRONLY | O_CREAT | O_APPEND | (is_kept ? 0 : O_TRUNC));
}

Redirections::Redirections(const Attempt& attempt, const Settings& settings, const std::string& stdin_path) {
  const Task& task = attempt.task;
  if (!attempt.input.empty()) {
    files_[0] = open_file(attempt.input, O_RDONLY);
  } else if (!stdin_path.empty()) {
    files_[0] = open_file(from_cwd(task.cwd, stdin_path), O_RDONLY);
  } else if (settings.in_graph) {
    static const Fd null = open_file("/dev/null", O_RDONLY);
    stdio_[0] = null.get();
  }
  if (!task.stdout_path.empty()) files_[1] = create_output(task, task.stdout_path);
  if (!task.stderr_path.empty()) {
    files_[2] = create_output(task, task.stderr_path);
    stderr_file_ = from_cwd(task.cwd, task.stderr_path);
  }
  for (size_t fd = 0; fd < 3; ++fd) {
    const int destination = fd == 1 && !settings.stdout_to_stderr ? STDOUT_FILENO : STDERR_FILENO;
    if (files_[fd]) {
      stdio_[fd] = files_[fd].get();
    } else if (fd > 0 && settings.in_graph) {
      // Where messages or the line of progress come next, they must not join the task's last line.
      const bool is_among_messages =
          destination == STDERR_FILENO || (settings.erase_progress && isatty(destination) != 0);
      const Relay::Manner manner{.passing = fd == 1 ? attempt.passing : Passing::in_lines,
                                 .erase_progress = settings.erase_progress,
                                 .ends_last_line = is_among_messages || settings.tag,
                                 .tag = settings.tag ? printable(task.name) + '\t' : ""};
      relays_[fd - 1] = Relay(destination, manner);
      stdio_[fd] = relays_[fd - 1].task_end().get();
    } else if (fd == 1 && settings.stdout_to_stderr) {
      stdio_[fd] = STDERR_FILENO;
    }
  }
}

void Redirections::launched() {
  for (Fd& file : files_) file.reset();
  for (Relay& relay : relays_) relay.task_end().reset();
}

std::string Redirections::stderr_tail() const {
  const std::string bytes = stderr_file_.empty() ? relays_[1].tail() : read_tail(stderr_file_, Relay::kTailBytes);
  std::string_view tail = trim(bytes);
  // A full tail most likely starts in the middle of a line.
  if (bytes.size() == Relay::kTailBytes) tail.remove_prefix(tail.find('\n') + 1);
  return std::string(tail);
}

}  // namespace tu::run
