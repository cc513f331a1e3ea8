#include <sys/stat.h>

#include "cli/modes.h"
#include "cli/replayed_input.h"
#include "engine/engine.h"
#include "engine/single_source.h"
#include "fingerprint/log_places.h"
#include "model/expand.h"
#include "model/mentions.h"
#include "sys/paths.h"
#include "task/file_links.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {

static Log open_log(const SingleCommand& command) {
  if (command.log_fd >= 0) return {duplicate(command.log_fd), false};
  if (!command.log.empty())
    return Log::open(command.log, command.settings.notes_named_files ? Log::Place::last : Log::Place::by_the_clock);
  Fd fd = cli::started_closed(STDERR_FILENO) ? open_file("/dev/null", O_WRONLY) : duplicate(STDERR_FILENO);
  return {std::move(fd), command.settings.readable_log};
}

static bool broke_a_limit(const Outcome& outcome) {
  return outcome.status == Status::timeout || outcome.status == Status::oom;
}

Task named_and_expanded(Task task) {
  // Without --name, {} is the command's own, as in find -exec.
  if (!task.name.empty()) expand_defaults(task, Task(task));
  if (task.name.empty()) task.name = kind_of(task);
  if (task.name.empty()) task.name = "task";
  return task;
}

bool needs_judging(const Options& options) {
  if (options.resume || options.dry_run) return true;
  const std::string& log = options.settings.kept_log;
  if (log.empty() || !options.task.has_files()) return false;
  // Only the log can tell whether a file that is in the way is the task's own.
  const Task task = named_and_expanded(options.task);
  const Files outputs = outputs_of(task);
  const auto exists = [](const File& file) { return path_exists(file.place); };
  return std::ranges::any_of(with_redirections(task, outputs), exists) ||
         (!outputs.empty() && (is_directory(live_directory(log)) || !existing_state_directories(log).empty()));
}

static void check_files(const Task& task, const std::string& log) {
  const auto name_of = [&task](Node /*only one*/) { return std::string_view(task.name); };
  FileLinks files;
  files.add(0, task, name_of);
  if (log != "-") files.refuse_clearing(log, "the log", name_of);
  refuse_absent_inputs(task);
  if (!task.temp.empty()) cli::warn("a temp file is deleted only in a graph or a list, where its readers are known");
}

int run_single(SingleCommand command, const MakeExecutor& here, std::optional<Attempt> first,
               std::optional<LogLock> lock) {
  Settings& settings = command.settings;
  if (!first) {
    first = {command.is_recipe ? std::move(command.task) : named_and_expanded(std::move(command.task))};
    if (!settings.kept_log.empty()) first->variables = variables_mentioned(first->task);
  }
  const Task& task = first->task;
  if (task.has_files()) check_files(task, command.log);
  settings.stdout_to_stderr = command.log == "-";
  settings.readable_log = command.log.empty() && command.log_fd < 0 && isatty(STDERR_FILENO) != 0;
  Log log = open_log(command);
  std::optional<ReplayedInput> input;
  if (task.retries > 0 && task.stdin_path.empty()) input.emplace();
  const auto may_retry = [&input](const Attempt& /*retry*/) {
    if (!input || input->start_again()) return true;
    cli::say("no retry is made, because no copy could be kept of what the attempt read from stdin; use --stdin FILE");
    return false;
  };
  Outcome last{.exit_status = 125};
  const auto on_attempt_end = [&](const Report& ended, const Attempt* /*retry*/) {
    last = ended.outcome;
    note_recipe_results(command, last);
    // A command that ran has printed its own errors, and a record that is written for people has the reason.
    const bool could_not_start = !last.launched && last.status != Status::cancelled;
    const bool met_a_closed_pipe =
        task.cmd.is_script && last.status == Status::failed && last.exit_status == 128 + SIGPIPE;
    if ((broke_a_limit(last) || could_not_start || last.failed_with_status_0 || met_a_closed_pipe) &&
        !settings.readable_log)
      cli::say(last.reason);
    if (!last.log_error.empty()) throw Error(ErrorKind::system, last.log_error + "; the record is above");
  };
  SingleSource source(*first);
  const auto executor = here(settings, log, nullptr);
  const Tally tally = run_to_the_end({.source = source,
                                      .executor = *executor,
                                      .settings = settings,
                                      .log = log,
                                      .on_attempt_end = on_attempt_end,
                                      .notes_starts = settings.notes_named_files,
                                      .may_retry = may_retry,
                                      .warns_of_patterns = !command.is_recipe});
  // No destructor runs if this process dies by a signal below.
  input.reset();
  lock.reset();

  if (tally.out_of_time && last.status != Status::ok) return 124;
  const int fatal = last.launched ? last.signal : tally.cancellation;
  const bool raises = fatal == SIGINT || fatal == SIGTERM || fatal == SIGHUP || (command.is_recipe && fatal != 0);
  if (raises && !broke_a_limit(last)) die_by(fatal);
  if (last.status == Status::ok || last.exit_status != 0) return last.exit_status;
  if (last.reader_gone) return 128 + SIGPIPE;
  // A command that has handled a signal has chosen its own status, unless a script is to rely on its results.
  const bool was_signalled = last.status == Status::cancelled && tally.cancellation != 0 && !tally.was_cut_short;
  if (was_signalled && !settings.notes_named_files && !task.has_files()) return 0;
  if (was_signalled) die_by(tally.cancellation);
  return 128 + SIGTERM;
}

}  // namespace tu::run
