#include "single.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/format.h"
#include "cli/program.h"
#include "expand.h"
#include "process/fatal_signal.h"
#include "process/launch.h"
#include "signals.h"
#include "supervisor_link.h"
#include "task/kind.h"

namespace tu::run {
namespace {

Log open_log(const Options& options, const SingleMode& mode) {
  if (mode.log_fd >= 0) return {duplicate(mode.log_fd), false};
  if (!options.log.empty()) return Log::open(options.log);
  return {cli::started_closed(STDERR_FILENO) ? open_file("/dev/null", O_WRONLY) : duplicate(STDERR_FILENO),
          options.settings.readable_log};
}

Outcome run_attempt(const Job& job, const Settings& settings, Log& log, Signals& signals, int& cancellation) {
  SupervisorLink supervisor(SupervisorLink::Start::fork, settings, log);
  supervisor.start(job);
  const auto pass_on_signals = [&] {
    while (const auto interrupt = signals.take()) {
      if (cancels(interrupt->signal)) cancellation = interrupt->signal;
      supervisor.interrupt(*interrupt);
    }
  };
  for (;;) {
    std::array<pollfd, 2> watched{{{signals.fd(), POLLIN, 0}, {supervisor.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) pass_on_signals();
    if (watched[1].revents == 0) continue;
    if (const auto outcome = supervisor.receive(pass_on_signals)) return *outcome;
  }
}

}  // namespace

int run_single(Options options, SingleMode mode) {
  Settings& settings = options.settings;
  Job job{options.task};
  if (job.task.name.empty()) {
    // Without --name, {} is the command's own, as in find -exec.
    job.task.name = kind_of(job.task);
    if (job.task.name.empty()) job.task.name = "task";
  } else if (!mode.is_recipe) {
    expand_defaults(job.task, options.task);
  }
  settings.stdout_to_stderr = options.log == "-";
  settings.readable_log = options.log.empty() && mode.log_fd < 0 && isatty(STDERR_FILENO) != 0;
  Log log = open_log(options, mode);

  Signals signals;
  int cancellation = 0;
  const off_t input_start = job.task.retries > 0 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
  for (;;) {
    const Outcome outcome = run_attempt(job, settings, log, signals, cancellation);
    const bool by_limit = outcome.status == Status::timeout || outcome.status == Status::oom;
    if ((by_limit || (!outcome.launched && outcome.status != Status::cancelled)) && !settings.readable_log)
      cli::say(outcome.reason);
    if (!outcome.log_error.empty()) throw Error(ErrorKind::system, outcome.log_error + "; the record is above");
    if (cancellation == 0 && prepare_retry(job, outcome.status, settings.retry_grow)) {
      if (input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
      if (struct stat input{}; job.attempt == 2 && job.task.stdin_path.empty() && fstat(STDIN_FILENO, &input) == 0 &&
                               S_ISFIFO(input.st_mode) && readable(STDIN_FILENO)) {
        cli::warn("stdin is a pipe, so the next attempt gets only what this one left unread");
      }
      continue;
    }
    const int fatal = outcome.launched ? outcome.signal : cancellation;
    if (!by_limit && (fatal == SIGINT || fatal == SIGTERM || fatal == SIGHUP || (mode.is_recipe && fatal != 0)))
      die_by(fatal);
    // A task that is over its memory limit has failed, even if it leaves politely.
    return outcome.status == Status::oom && outcome.exit_status == 0 ? 128 + SIGTERM : outcome.exit_status;
  }
}

}  // namespace tu::run
