// run-task itself loads no library, so that wrapping a command costs little. Anything that runs
// many tasks is handed over to the driver, which may.
#include <sys/wait.h>

#include "cli/modes.h"
#include "host/log_locks.h"
#include "process/launch.h"
#include "sys/environment.h"

namespace tu::run {

static std::string driver_path() { return installed_path("libexec/taskutils/run-task-driver"); }

// It reads the log in a process of its own, because a command's memory mark starts from ours.
static int ask_driver(const Strings& arguments) {
  const int status = wait_for(launch({.argv = Strings{driver_path()} + arguments, .dies_with_parent = true}).pid);
  if (WIFSIGNALED(status)) die_by(WTERMSIG(status));
  return WEXITSTATUS(status);
}

static int dispatch(int argc, char** argv, bool& many_tasks) try {
  if (argc > 0 && is_recipe_shell(argv[0])) return run_single(recipe_from(argc, argv), local_executor);
  auto options = parse_options(argc, argv, many_tasks);
  if (!options) return 0;
  if (options->needs_driver()) {
    execv(driver_path().c_str(), argv);
    throw os_error(driver_path());
  }
  // It is held until the record has been written.
  const Fd lock = options->resume && !options->dry_run ? lock_name(options->log, options->task.name) : Fd();
  if (options->resume || options->dry_run) {
    const int verdict = ask_driver({argv + 1, argv + argc});
    if (verdict != kMustRun) return verdict == 0 ? 0 : 125;
  }
  SingleCommand command{std::move(options->task), std::move(options->settings), options->log};
  if (options->make) become_make(std::move(command));
  return run_single(std::move(command), local_executor);
} catch (const LaunchError& error) {
  cli::say(error.what());
  return error.status();
}

}  // namespace tu::run

int main(int argc, char** argv) {
  bool many_tasks = false;
  // All output has been written, and after a fork each page that a destructor touches would cost a fault.
  const int failure =
      tu::cli::run_program("run-task", [&]() -> int { _exit(tu::run::dispatch(argc, argv, many_tasks)); });
  return many_tasks ? failure : 125;  // around one command, as in timeout(1)
}
