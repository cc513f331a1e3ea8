#include "cli/live_jobs.h"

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

// Whether the task only reads this named file: the file is its own code, or its last success did not write it. A
// running job may be writing any other.
bool is_only_read(const std::string& word, const Task& task, Examiner& examiner, FactFinder& finder) {
  for (const Fingerprint& print : examiner.history().of(task.name).basis().named.value_or(Fingerprints())) {
    if (print.path == word) return !print.written;
  }
  const auto is_its_code = [&](const NamedFile& named) {
    return named.file.path == word && is_its_own_code(task, named);
  };
  return std::ranges::any_of(finder.named_files().candidates(task, {}, {}), is_its_code);
}

std::optional<std::string> file_edited_under(const Job& job, const Attempt& now, Examiner& examiner) {
  const auto start = read_start_basis(job.stem);
  if (!start) return std::nullopt;
  FactFinder finder(examiner.settings(), examiner.files());
  for (const FileFact& file : finder.gather(now.task, *start, {.promised = now.files.promised}).files) {
    // The job may have consumed a file that is absent.
    if (file.role == FileFact::Role::output || file.change == FileFact::Change::absent) continue;
    if (file.role == FileFact::Role::input || is_only_read(file.path, now.task, examiner, finder)) return file.path;
  }
  return std::nullopt;
}

// Whether the job, once it starts, will only record that it has been skipped.
bool will_skip_itself(const Job& job) {
  return is_stopped(job.submission->stop_file) ||
         std::ranges::any_of(job.prerequisites, [](const Prerequisite& before) {
           const auto result = read_result(before.stem);
           return result && skipped_after(result->status, before.on_failure) != Skip::nothing;
         });
}

// Returns why a job is outdated whatever becomes of its prerequisites, or nothing if it is not.
std::string own_reason(const Job& job, Node number, bool has_started, Planned& planned) {
  const Attempt now = planned.examiner().first_attempt(number, false);
  if (planned.plan().is_named_by_redo(number)) return "which --redo names";
  if (!has_started && will_skip_itself(job)) return "which an earlier failure has stopped";
  if (planned.reads_strays(number)) return "whose inputs have since changed";
  // An earlier release had no variables, and matched its patterns on the disk.
  const bool is_of_this_release = !job.submission->settings.kept_log.empty();
  if (is_of_this_release && now.variables != job.attempt.variables) return "whose variables have since changed";
  if (!changed_pattern(job.attempt.task.result_patterns, now.task.result_patterns).empty())
    return "whose --result has since changed";
  if (now.task.observe && !job.attempt.task.observe) return "which was submitted without --observe";
  const bool has_other_inputs = now.files.promised != job.attempt.files.promised;
  if (has_other_inputs && (is_of_this_release || !has_started)) return "whose inputs have since changed";
  const auto edited = has_started ? file_edited_under(job, now, planned.examiner().examiner()) : std::nullopt;
  return edited ? sformat("and {} has changed since it started", quote(*edited)) : "";
}

}  // namespace

bool refuse_beside_jobs(const Options& options, SlurmClient& slurm, const History::IsOurs& is_ours) {
  bool any_unrecorded = false;
  if (options.settings.kept_log.empty()) return false;
  for (const JobStatus& job : peek_at_jobs(slurm, options.log, is_ours)) {
    // A task of that job may run further tasks on the log.
    if (job.slurm_id == split(slurm_id(), '.').front()) continue;
    any_unrecorded = any_unrecorded || job.has_ended;
    if (job.has_ended) continue;
    throw Error(
        ErrorKind::system,
        sformat("{} has a job in Slurm, {}; --slurm --resume takes up the jobs of this log, and --cancel ends them",
                quote(job.name), job.slurm_id));
  }
  return any_unrecorded;
}

void settle_jobs(const Options& options, SlurmClient& slurm, Log& log, const History::IsOurs& is_ours) {
  if (refuse_beside_jobs(options, slurm, is_ours)) Journal(slurm, options.log, log).collect(true);
}

void note_live_jobs(const std::list<Job>& jobs, History& history) {
  for (const Job& job : jobs) history.note_live_job(job.attempt.task.name);
}

void refuse_changed_jobs(const std::list<Job>& jobs, const TaskGraph& graph, const Settings& settings) {
  for (const Job& job : jobs) {
    const Task& then = job.attempt.task;
    const auto number = graph.find(then.name);
    const Task now = number ? graph.as_written(*number) : Task();
    const auto files_of = [](const Task& task) {
      return std::tie(task.inputs, task.outputs, task.temp, task.keep, task.subgraph, task.stage);
    };
    if (!number && graph.origins_of_unknown_subgraphs().contains(job.attempt.files.origin))
      throw outdated(job, "of a subgraph whose maker may have to run again");
    if (!number || spec_of(now) != spec_of(then) || files_of(now) != files_of(then))
      throw outdated(job, "which has since changed");
    const std::string& directory = job.submission->settings.directory;
    if (!directory.empty() && directory != settings.directory) throw outdated(job, "in another directory");
  }
}

bool cancel_outdated_jobs(Journal& journal, Planned& planned) {
  const TaskGraph& graph = planned.examiner().graph();
  std::map<Node, const Job*> jobs;
  std::map<Node, std::set<std::string_view>> awaited;
  for (const Job& job : journal.jobs()) {
    const Node number = graph.find(job.attempt.task.name).value_or(0);
    jobs[number] = &job;
    for (const Prerequisite& before : job.prerequisites) awaited[number].insert(before.name);
  }

  // For each task, why a job that it has is outdated.
  std::vector<std::string> reasons(graph.size());
  std::set<std::string> to_cancel;
  for (const Node number : topological_order(graph.successors())) {
    const Job* job = jobs.contains(number) ? jobs[number] : nullptr;
    std::string& reason = reasons[number];
    const bool has_started = job != nullptr && path_exists(job->stem + ".claim");
    if (job != nullptr && reason.empty()) reason = own_reason(*job, number, has_started, planned);
    if (job != nullptr && !reason.empty() && has_started) throw outdated(*job, reason);
    if (job != nullptr && !reason.empty()) to_cancel.insert(job->attempt.task.name);
    const bool is_submitted_anew = planned.plan().includes(number) && (job == nullptr || !reason.empty());
    const std::string_view name = graph.name(number);
    for (const Node next : graph.successors()[number]) {
      const bool is_a_new_edge = job != nullptr && jobs.contains(next) && !awaited[next].contains(name);
      if (is_submitted_anew || is_a_new_edge)
        reasons[next] = sformat("whose prerequisite {} is to run again", quote(name));
    }
  }
  if (to_cancel.empty()) return false;
  cli::say(sformat("cancelling {} that a change has put out of date, to submit anew",
                   counted(to_cancel.size(), "waiting job")));
  journal.cancel([&to_cancel](const std::string& name) { return to_cancel.contains(name); });
  for (const Job& job : journal.jobs()) {
    if (to_cancel.contains(job.attempt.task.name)) throw outdated(job, "and has not ended yet");
  }
  return true;
}

}  // namespace tu::run
