#include "cli/live_jobs.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "host/identity.h"
#include "slurm/job_state.h"

namespace tu::run {
namespace {

Error outdated(const Job& job, std::string_view what) {
  return data_error(
      sformat("job {} runs {}, {}; --cancel it first", job.slurm_id(), quote(job.attempt.task.name), what));
}

// By the clock of the file system, which the task's files share.
std::optional<Micros> start_of(const Job& job) {
  struct stat info {};
  return stat((job.stem + ".claim").c_str(), &info) == 0 ? std::optional(micros(info.st_mtim)) : std::nullopt;
}

// The job has no record yet to compare with. Of the files that it names, it may be writing any but its own code.
std::optional<std::string> file_edited_since(Micros start, const Attempt& attempt, FactFinder& finder) {
  const Task& task = attempt.task;
  Files files = inputs_of(task, attempt.files.promised);
  const Files own = with_redirections(task, outputs_of(task));
  for (NamedFile& named : finder.named_files().candidates(task, files, own)) {
    if (is_its_own_code(task, named)) files.push_back(std::move(named.file));
  }
  for (const File& file : files) {
    if (finder.fingerprinter().look_at(file, own).changed > start) return file.path;
  }
  return std::nullopt;
}

// Such a job will only record that it has been skipped.
bool will_skip_itself(const Job& job) {
  return std::ranges::any_of(job.prerequisites, [](const Prerequisite& before) {
    const auto result = read_result(before.stem);
    return result && skipped_after(result->status, before.on_failure) != Skip::nothing;
  });
}

}  // namespace

Strings refuse_beside_jobs(const Options& options, SlurmClient& slurm, const History::IsOurs& is_ours) {
  Strings unrecorded;
  if (options.settings.kept_log.empty()) return unrecorded;
  for (const JobStatus& job : peek_at_jobs(slurm, options.log, is_ours)) {
    // A task of that job may run further tasks on the log.
    if (job.slurm_id == split(slurm_id(), '.').front()) continue;
    if (job.has_ended) {
      unrecorded.push_back(job.name);
      continue;
    }
    throw Error(
        ErrorKind::system,
        sformat("{} has a job in Slurm, {}; --slurm --resume takes up the jobs of this log, and --cancel ends them",
                quote(job.name), job.slurm_id));
  }
  return unrecorded;
}

void note_live_jobs(const std::list<Job>& jobs, const TaskGraph& graph, const Settings& settings, History& history) {
  for (const Job& job : jobs) {
    const Task& then = job.attempt.task;
    const auto number = graph.find(then.name);
    const Task now = number ? graph.as_written(*number) : Task();
    const auto files_of = [](const Task& task) {
      return std::tie(task.inputs, task.outputs, task.temp, task.keep, task.stage);
    };
    if (!number || spec_of(now) != spec_of(then) || files_of(now) != files_of(then))
      throw outdated(job, "which has since changed");
    const std::string& directory = job.submission->settings.directory;
    if (!directory.empty() && directory != settings.directory) throw outdated(job, "in another directory");
    history.note_unfinished(then.name);
  }
}

void cancel_outdated_jobs(Journal& journal, Planned& planned) {
  if (journal.jobs().empty()) return;
  const TaskGraph& graph = planned.examiner().graph();
  Examiner& examiner = planned.examiner().examiner();
  FactFinder finder(examiner.settings(), examiner.files());
  std::map<Node, const Job*> jobs;
  for (const Job& job : journal.jobs()) jobs[graph.find(job.attempt.task.name).value_or(0)] = &job;

  // For each task, why a job that it has is outdated.
  std::vector<std::string> reasons(graph.size());
  std::set<std::string> to_cancel;
  for (const Node number : topological_order(graph.successors())) {
    const Job* job = jobs.contains(number) ? jobs[number] : nullptr;
    std::string& reason = reasons[number];
    const std::optional<Micros> start = job != nullptr ? start_of(*job) : std::nullopt;
    if (job != nullptr && reason.empty()) {
      const Attempt now = planned.examiner().first_attempt(number, false);
      const bool is_of_this_release = !job->submission->settings.kept_log.empty();
      const auto edited = start ? file_edited_since(*start, now, finder) : std::nullopt;
      if (edited) reason = sformat("and {} has changed since it started", quote(*edited));
      if (is_of_this_release && now.variables != job->attempt.variables) reason = "whose variables have since changed";
      if (is_of_this_release && now.files.promised != job->attempt.files.promised)
        reason = "whose inputs have since changed";
      if (planned.plan().is_named_by_redo(number)) reason = "which --redo names";
    }
    if (job != nullptr && !reason.empty() && start && !will_skip_itself(*job)) throw outdated(*job, reason);
    if (job != nullptr && !reason.empty()) to_cancel.insert(job->attempt.task.name);
    const bool is_submitted_anew = planned.plan().includes(number) && (job == nullptr || !reason.empty());
    for (const Node next : is_submitted_anew ? graph.successors()[number] : std::span<const Node>()) {
      reasons[next] = sformat("whose prerequisite {} is to run again", quote(graph.name(number)));
    }
  }
  if (to_cancel.empty()) return;
  cli::say(
      sformat("cancelling {} whose basis has changed, to submit them again", counted(to_cancel.size(), "waiting job")));
  journal.cancel([&to_cancel](const std::string& name) { return to_cancel.contains(name); });
  for (const Job& job : journal.jobs()) {
    if (to_cancel.contains(job.attempt.task.name)) throw outdated(job, "and has not ended yet");
  }
}

}  // namespace tu::run
