// The driver's part in running one command: it reads the log, which run-task itself is too small to do.
#include "cli/live_jobs.h"
#include "cli/modes.h"
#include "cli/program.h"
#include "host/wire.h"
#include "sys/environment.h"

namespace tu::run {

int judge_single(const Options& options, SlurmClient& slurm) {
  const Loaded loaded = load_one(options);
  const Node task = loaded.graph.size() - 1;
  const std::string name(loaded.graph.name(task));
  const std::string& log_path = options.settings.kept_log;
  // A log directory gains a file when it is opened.
  std::optional<Log> opened;
  const auto log = [&]() -> Log& { return opened ? *opened : opened.emplace(Log::open(options.log)); };
  const auto history = [&] {
    Strings names;
    for (Node each = 0; each < loaded.graph.size(); ++each) names.emplace_back(loaded.graph.name(each));
    return History::search(log_path, names);
  };
  if (options.dry_run) return show_plan(options, loaded, log_path.empty() ? History() : history(), {}).conclude();

  const Strings unrecorded =
      refuse_beside_jobs(options, slurm, [&name](std::string_view other) { return other == name; });
  make_up_for_killed_runs(log_path, log);
  History past = history();
  if (!unrecorded.empty()) past.note_unfinished(name);
  if (options.touch) return touch(options, loaded, std::move(past), log()).conclude();

  Planned planned(options, loaded, std::move(past), Remake::for_none);
  planned.announce();
  planned.renew_records(log);
  const Why& why = planned.plan().why(task);
  if (!planned.plan().includes(task)) {
    cli::say(printable(name) + ": up to date");
    return 0;
  }
  if (why.reason != Reason::never_ran) {
    cli::say(sformat("{}: running again: {}{}", printable(name), why.text(),
                     why.is_an_edit() ? sformat("; {}", kTouchAdvice) : ""));
  }
  const auto answer = static_cast<int>(env_integer(kAnswerVariable).value_or(STDOUT_FILENO));
  write_all(answer, wire::encode(planned.examiner().examiner().first_attempt(named_and_expanded(options.task), false)),
            "run-task's pipe");
  return kMustRun;
}

}  // namespace tu::run
