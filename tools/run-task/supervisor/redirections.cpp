#include "supervisor/redirections.h"

#include <sys/epoll.h>
#include <sys/stat.h>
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
  // Each rank has a file of its own, since a rank that started late would empty a shared file. Appending keeps a task's
  // two streams from writing over each other.
  const auto is_this_file = [&](const std::string& kept) {
    return file_key(task.cwd, kept) == file_key(task.cwd, path);
  };
  const bool is_kept = std::ranges::any_of(task.keep, is_this_file);
  const auto rank = task.resources.ranks > 1 ? mpi_rank() : std::nullopt;
  return open_file(rank > 0 && !full.starts_with("/dev/") ? full + "." + std::to_string(*rank) : full,
                   O_WRONLY | O_CREAT | O_APPEND | (is_kept ? 0 : O_TRUNC));
}

bool is_the_same_file(int first, int second) {
  struct stat a {};
  struct stat b {};
  return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

Redirections::Redirections(const Attempt& attempt, const Settings& settings, const std::string& stdin_path)
    : results_(attempt.task.result_patterns) {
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
  if (files_[0]) stdio_[0] = files_[0].get();
  for (const size_t fd : {1, 2}) connect_output(fd, attempt, settings);
  if (!task.result_patterns.empty()) watch_order_of_writing();
}

void Redirections::connect_output(size_t fd, const Attempt& attempt, const Settings& settings) {
  const int ours = fd == 1 && !settings.stdout_to_stderr ? STDOUT_FILENO : STDERR_FILENO;
  const int destination = files_[fd] ? files_[fd].get() : ours;
  const auto is_among_other_tasks = [&](size_t stream) { return settings.in_graph && !files_[stream]; };
  const bool finds_results = !attempt.task.result_patterns.empty();
  Relay::Options options{.passing = Passing::as_written, .ends_last_line = false, .takes_turns = false};
  if (is_among_other_tasks(fd)) {
    // Where messages or the line of progress come next, they must not join the task's last line.
    const bool is_among_messages = ours == STDERR_FILENO || (settings.erase_progress && isatty(ours) != 0);
    options = {.passing = fd == 1 ? attempt.passing : Passing::in_lines,
               .erase_progress = settings.erase_progress,
               .ends_last_line = is_among_messages || settings.tag,
               .tag = settings.tag ? printable(attempt.task.name) + '\t' : ""};
  } else if (!finds_results) {
    if (destination != static_cast<int>(fd)) stdio_[fd] = destination;
    return;
  } else if (fd == 2 && !is_among_other_tasks(1) && is_the_same_file(destination, relays_[0].destination())) {
    stdio_[2] = stdio_[1];  // One pipe keeps the two streams in order.
    return;
  }
  if (finds_results) options.on_output = [this, fd](std::string_view bytes) { results_.take(fd - 1, bytes); };
  relays_[fd - 1] = Relay(destination, std::move(options));
  stdio_[fd] = relays_[fd - 1].task_end().get();
}

// The last match may be in either stream. poll() says only that both have output, but epoll keeps them in a queue.
void Redirections::watch_order_of_writing() {
  if (relays_[1].fd() < 0) return;
  arrivals_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  if (!arrivals_) throw os_error("cannot watch the task's output");
  for (uint32_t index = 0; index < relays_.size(); ++index) {
    epoll_event wanted{.events = EPOLLIN | EPOLLET, .data = {.u32 = index}};
    epoll_ctl(arrivals_.get(), EPOLL_CTL_ADD, relays_[index].fd(), &wanted);
  }
}

std::array<size_t, 2> Redirections::order_of_writing() const {
  std::array<epoll_event, 2> events{};
  const int count = arrivals_ ? epoll_wait(arrivals_.get(), events.data(), events.size(), 0) : 0;
  // A stream with no event has only older output, if any.
  const size_t last = count > 0 ? events[count - 1].data.u32 : 1;
  return {1 - last, last};
}

void Redirections::launched() {
  for (Fd& file : files_) {
    if (std::ranges::count(relays_, file.get(), &Relay::destination) == 0) file.reset();
  }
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
