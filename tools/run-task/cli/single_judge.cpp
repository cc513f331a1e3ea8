// The driver's part in running one command: it reads the log, which run-task itself is too small to do.
#include <algorithm>

#include "cli/live_jobs.h"
#include "cli/modes.h"
#include "cli/program.h"
#include "host/log_locks.h"
#include "host/wire.h"
#include "resume/log_reader.h"
#include "sys/environment.h"

namespace tu::run {

// Commands with no --name may share a default name, so the last success of that name may be another command's, with
// other files.
static void add_files_of_namesakes(Attempt& attempt, const Settings& settings) {
  const Task& task = attempt.task;
  std::map<std::string, Fingerprint> unknown;
  for (const File& file : with_redirections(task, outputs_of(task))) {
    if (std::ranges::count(attempt.files.made, file.path, &Fingerprint::path) == 0 && path_exists(file.place))
      unknown[file.path];
  }
  if (unknown.empty()) return;
  each_record_named(settings.kept_log, {task.name}, [&](const Record& record) {
    if (record.status != Status::ok || record.directory != directory_of(task, settings)) return;
    for (const Fingerprints* prints : {&record.outputs, &record.left}) {
      for (const Fingerprint& print : *prints) {
        if (unknown.contains(print.path)) unknown[print.path] = print;
      }
    }
  });
  for (const auto& entry : unknown) {
    const Fingerprint& print = entry.second;
    // A file that must be kept until the next success is listed under `left`, and stays so.
    const auto is_it = [&](const Fingerprint& left) { return left.path == print.path && left.stamp == print.stamp; };
    if (!print.path.empty() && std::ranges::none_of(attempt.files.left, is_it)) attempt.files.made.push_back(print);
  }
}

// A graph refuses this as it is loaded. Here the two commands would clear each other's work at every pass.
static void refuse_nested_outputs(const Task& task, const Why& why, FileHistory& files) {
  const Files own = with_redirections(task, outputs_of(task));
  const File changed(task.cwd, why.subject);
  if (why.reason != Reason::output_changed || !is_directory(changed.place)) return;
  for (const std::string& key : files.outputs_inside(changed.key)) {
    const auto is_its_own = [&key](const File& file) {
      return file.key == key || (file.is_kept && is_inside(key, file.key));
    };
    if (!path_exists(key) || std::ranges::any_of(own, is_its_own)) continue;
    throw data_error(sformat(
        "{}: {}, an output of another task, is inside its output {}; name the files that it makes, or remove that one",
        printable(task.name), quote(key), quote(changed.path)));
  }
}

int judge_single(const Options& options, SlurmClient& slurm) {
  KnownGraph known = load_one(options);
  const Node task = known.graph.size() - 1;
  const std::string name(known.graph.name(task));
  const std::string& log_path = options.settings.kept_log;
  // A log directory gains a file when it is opened.
  std::optional<Log> opened;
  const auto log = [&]() -> Log& { return opened ? *opened : opened.emplace(Log::open(options.log)); };
  const auto history = [&] {
    Strings names;
    for (Node each = 0; each < known.graph.size(); ++each) names.emplace_back(known.graph.name(each));
    return History::search(log_path, names);
  };
  if (options.dry_run) return show_plan(options, known, log_path.empty() ? History() : history(), {}).conclude();

  if (refuse_beside_jobs(options, slurm, [&name](std::string_view other) { return other == name; })) {
    const LogLock lock = lock_log(options.log, log(), false);
    Journal(slurm, options.log, log()).collect(true);
  }
  settle_earlier_runs(options, slurm, log);
  History past = history();
  if (options.touch) return touch(options, known, std::move(past), log()).conclude();

  Planned planned(options, known, std::move(past), Remake::for_none);
  planned.announce();
  planned.renew_records(log);
  const Why& why = planned.plan().why(task);
  if (!planned.plan().includes(task)) {
    cli::say(printable(name) + ": up to date");
    return 0;
  }
  Examiner& examiner = planned.examiner().examiner();
  Attempt first = examiner.first_attempt(named_and_expanded(options.task), false);
  refuse_nested_outputs(first.task, why, examiner.files());
  add_files_of_namesakes(first, options.settings);
  if (why.reason != Reason::never_ran) {
    cli::say(sformat("{}: running again: {}{}", printable(name), why.text(),
                     why.is_an_edit() ? sformat("; {}", kTouchAdvice) : ""));
  }
  const auto answer = static_cast<int>(env_integer(kAnswerVariable).value_or(STDOUT_FILENO));
  write_all(answer, wire::encode(first), "run-task's pipe");
  return kMustRun;
}

}  // namespace tu::run
