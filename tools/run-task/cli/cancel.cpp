// No process is signalled from here. A run is asked through its own file, and ends its own tasks.
#include <algorithm>
#include <thread>

#include "cli/status.h"
#include "host/log_locks.h"
#include "live/live_runs.h"
#include "model/policy.h"
#include "resume/log_reader.h"
#include "slurm/journal.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

struct Request {
  LiveRun run;
  std::vector<size_t> tasks;

  bool is_met(bool whole_run) {
    const auto is_over = [this](size_t task) { return run.snapshot.states[task] == kOver; };
    return !run.refresh() || (!whole_run && std::ranges::all_of(tasks, is_over));
  }
};

bool has_a_record(const std::string& log_path, const std::string& name) {
  bool found = false;
  each_record(log_path, [&](const Record& record) { found = found || record.name == name; });
  return found;
}

// As for --only, a task's own name is no pattern, even if that task has ended.
std::function<bool(const std::string&)> chooser(const std::string& log_path, const std::string& pattern,
                                                bool names_a_live_task) {
  const bool is_a_name = names_a_live_task || (has_wildcard(pattern) && has_a_record(log_path, pattern));
  return [pattern, is_a_name](const std::string& name) {
    return pattern.empty() || (is_a_name ? name == pattern : is_named_by(pattern, name));
  };
}

// Returns the number of tasks that were cancelled, or nothing if no run was in progress.
std::optional<size_t> cancel_live(const std::string& log_path, const std::string& pattern) {
  std::optional<size_t> count;
  std::vector<Request> requests;
  std::vector<LiveRun> runs = find_runs(log_path).live;
  const auto has_the_name = [&pattern](const LiveRun& run) {
    return std::ranges::count(run.roster, pattern, &RosterEntry::name) > 0;
  };
  const auto is_meant = chooser(log_path, pattern, std::ranges::any_of(runs, has_the_name));
  for (LiveRun& run : runs) {
    if (!run.is_cancellable()) continue;
    Request request{std::move(run)};
    std::string lines;
    for (size_t task = 0; task < request.run.roster.size(); ++task) {
      if (!is_meant(request.run.roster[task].name) || request.run.snapshot.states[task] == kOver) continue;
      request.tasks.push_back(task);
      lines += sformat("{}\n", task);
    }
    count = count.value_or(0) + request.tasks.size();
    if (!pattern.empty() && request.tasks.empty()) continue;
    request.run.request_cancel(pattern.empty() ? "all\n" : lines);
    requests.push_back(std::move(request));
  }
  if (count > 0) cli::say("cancelling " + counted(count.value_or(0), "task"));
  for (const Clock::time_point deadline = Clock::now() + 2min; !requests.empty();) {
    if (Clock::now() > deadline)
      throw Error(ErrorKind::system,
                  "the run has not ended its tasks two minutes after the request; --status shows them");
    std::this_thread::sleep_for(50ms);
    std::erase_if(requests, [&](Request& request) { return request.is_met(pattern.empty()); });
  }
  return count;
}

size_t cancel_jobs(const std::string& log_path, SlurmClient& slurm, const std::string& pattern) {
  Log log = Log::open(log_path);
  const LogLock lock = lock_log(log_path, log, true);
  Journal journal(slurm, log_path, log);
  std::list<EndedJob> ended = journal.collect(true);
  const auto has_the_name = [&pattern](const Job& job) { return job.attempt.task.name == pattern; };
  const auto is_meant = chooser(log_path, pattern, std::ranges::any_of(journal.jobs(), has_the_name));
  const size_t count =
      std::ranges::count_if(journal.jobs(), [&](const Job& job) { return is_meant(job.attempt.task.name); });
  cli::say("cancelling " + counted(count, "task"));
  ended.splice(ended.end(), pattern.empty() ? journal.cancel_all() : journal.cancel(is_meant));
  for (const EndedJob& job : ended) {
    const Settings& settings = job.submission->settings;
    const Decision decision = after_attempt(job.attempt, job.outcome.status, settings.retry_grow);
    if (decision.retry) log.append_or_throw({stopped_record(*decision.retry, settings)});
  }
  journal.tidy();
  return count;
}

}  // namespace

Tally cancel_run(const std::string& log_path, SlurmClient& slurm, const std::string& pattern) {
  std::optional<size_t> count = cancel_live(log_path, pattern);
  // A script or a make may go on to its next command.
  for (bool again = count && pattern.empty(); again;) again = cancel_live(log_path, pattern).has_value();
  if (!count && !existing_state_directories(log_path).empty()) count = cancel_jobs(log_path, slurm, pattern);
  if (!count) throw data_error({log_path}, "nothing has been submitted for this log, and nothing is running on it");
  if (count == 0 && !pattern.empty())
    throw data_error({log_path},
                     sformat("no task that has yet to end is called {}; --status lists them", quote(pattern)));
  return {};
}

}  // namespace tu::run
