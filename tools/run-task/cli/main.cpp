// run-task itself loads no library, so that wrapping a command costs little. Anything that runs
// many tasks is handed over to the driver, which may.
#include <sys/wait.h>

#include "cli/modes.h"
#include "host/log_locks.h"
#include "host/wire.h"
#include "process/launch.h"
#include "sys/environment.h"

namespace tu::run {

static std::string driver_path() { return installed_path("libexec/taskutils/run-task-driver"); }

// The driver reads the log in a process of its own, because a command's memory mark starts from ours.
static int ask_driver(const Strings& arguments, std::optional<Attempt>& first) {
  Pipe answer = make_pipe();
  Launch request{
      .argv = Strings{driver_path()} + arguments, .extra_fds = {answer.write.get()}, .dies_with_parent = true};
  request.environment.set(kAnswerVariable, std::to_string(answer.write.get()));
  const pid_t pid = launch(request).pid;
  answer.write.reset();
  const std::string bytes = read_rest(answer.read.get(), "the driver's answer");
  const int status = wait_for(pid);
  if (WIFSIGNALED(status)) die_by(WTERMSIG(status));
  if (WEXITSTATUS(status) == kMustRun) first = wire::decode<Attempt>(bytes);
  return WEXITSTATUS(status);
}

static std::optional<Options> parse(int argc, char** argv, Mode& mode) try {
  auto options = parse_options(argc, argv);
  if (options) mode = options->mode;
  return options;
} catch (const Error& error) {
  mode = mode_mentioned(argc, argv);
  if (mode == Mode::print_tasks) end_stream_in_failure(error.what());
  throw;
}

static int dispatch(int argc, char** argv, Mode& mode) try {
  if (argc > 0 && is_recipe_shell(argv[0])) return run_single(recipe_from(argc, argv), local_executor);
  auto options = parse(argc, argv, mode);
  if (!options) return 0;
  if (has_many_tasks(mode)) {
    execv(driver_path().c_str(), argv);
    throw os_error(driver_path());
  }
  std::optional<LogLock> lock;
  if (options->resume && !options->dry_run) lock = lock_name(options->log, options->task.name);
  std::optional<Attempt> first;
  if (needs_judging(*options)) {
    const int verdict = ask_driver({argv + 1, argv + argc}, first);
    if (verdict != kMustRun) return verdict == 0 ? 0 : 125;
  }
  SingleCommand command{std::move(options->task), std::move(options->settings), options->log};
  if (mode == Mode::make) become_make(std::move(command));
  return run_single(std::move(command), local_executor, std::move(first), std::move(lock));
} catch (const LaunchError& error) {
  cli::say(error.what());
  return error.status();
}

}  // namespace tu::run

int main(int argc, char** argv) {
  tu::run::Mode mode = tu::run::Mode::command;
  // All output has been written, and after a fork each page that a destructor touches would cost a fault.
  const int failure = tu::cli::run_program("run-task", [&]() -> int { _exit(tu::run::dispatch(argc, argv, mode)); });
  return has_many_tasks(mode) ? failure : 125;  // around one command, as in timeout(1)
}
