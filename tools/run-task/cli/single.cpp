#include <sys/stat.h>

#include "cli/modes.h"
#include "engine/engine.h"
#include "files/attempt_files.h"
#include "model/expand.h"
#include "sources/sources.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {

static Log open_log(const SingleCommand& command) {
  if (command.log_fd >= 0) return {duplicate(command.log_fd), false};
  if (!command.log.empty()) return Log::open(command.log);
  Fd fd = cli::started_closed(STDERR_FILENO) ? open_file("/dev/null", O_WRONLY) : duplicate(STDERR_FILENO);
  return {std::move(fd), command.settings.readable_log};
}

// `start` is negative where stdin cannot be rewound.
static void rewind_stdin(off_t start, const Attempt& retry) {
  if (start >= 0) lseek(STDIN_FILENO, start, SEEK_SET);
  struct stat input {};
  const bool reads_a_pipe =
      retry.task.stdin_path.empty() && fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode);
  if (retry.number == 2 && reads_a_pipe && readable(STDIN_FILENO)) {
    cli::warn("stdin is a pipe, so the next attempt gets only what this one left unread");
  }
}

static bool broke_a_limit(const Outcome& outcome) {
  return outcome.status == Status::timeout || outcome.status == Status::oom;
}

Task named_and_expanded(Task task) {
  for (std::string& path : task.inputs) locate_input_option(task.cwd, path);
  // Without --name, {} is the command's own, as in find -exec.
  if (!task.name.empty()) expand_defaults(task, Task(task));
  if (task.name.empty()) task.name = kind_of(task);
  if (task.name.empty()) task.name = "task";
  return task;
}

static void check_files(const Task& task) {
  FileLinks().add(0, task, [&task](Node /*only one*/) { return std::string_view(task.name); });
  refuse_absent_inputs(task);
  if (!task.temp.empty()) cli::warn("a temp file is deleted only in a graph or a list, where its readers are known");
}

int run_single(SingleCommand command, const MakeExecutor& here) {
  if (!command.is_recipe) command.task = named_and_expanded(std::move(command.task));
  if (command.task.declares_files()) check_files(command.task);
  Settings& settings = command.settings;
  settings.stdout_to_stderr = command.log == "-";
  settings.readable_log = command.log.empty() && command.log_fd < 0 && isatty(STDERR_FILENO) != 0;
  Log log = open_log(command);
  const off_t input_start = command.task.retries > 0 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
  Outcome last{.exit_status = 125};
  const auto on_attempt_end = [&](const Report& ended, const Attempt* retry) {
    last = ended.outcome;
    // A command that ran has spoken for itself, and so has a record that is written for people.
    const bool could_not_start = !last.launched && last.status != Status::cancelled;
    if ((broke_a_limit(last) || could_not_start || last.lacks_an_output) && !settings.readable_log)
      cli::say(last.reason);
    if (!last.log_error.empty()) throw Error(ErrorKind::system, last.log_error + "; the record is above");
    if (retry != nullptr) rewind_stdin(input_start, *retry);
  };
  SingleSource source(command.task);
  const auto executor = here(settings, log, nullptr);
  const Tally tally = run_to_the_end({source, *executor, {}, settings, log, nullptr, on_attempt_end});
  if (last.status == Status::ok && command.task.declares_files()) await_the_file_clock();

  if (tally.out_of_time && last.status != Status::ok) return 124;
  const int fatal = last.launched ? last.signal : tally.cancellation;
  const bool raises = fatal == SIGINT || fatal == SIGTERM || fatal == SIGHUP || (command.is_recipe && fatal != 0);
  if (raises && !broke_a_limit(last)) die_by(fatal);
  // A task that is over its memory limit, or cancelled, has failed, even if it leaves politely.
  return (last.status == Status::oom || (last.status == Status::cancelled && tally.was_cut_short)) &&
                 last.exit_status == 0
             ? 128 + SIGTERM
             : last.exit_status;
}

}  // namespace tu::run
