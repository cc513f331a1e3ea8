#include "slurm/journal.h"

#include <unistd.h>

#include <algorithm>

#include "cli/program.h"
#include "model/policy.h"
#include "record/slurm_state.h"
#include "slurm/job_state.h"
#include "sys/ids.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

std::string token_of(std::string_view path) { return sformat("run-task:{}", base_name(path).substr(0, 32)); }

bool has_file(const Strings& files, const Job& job, std::string_view suffix) {
  return std::ranges::binary_search(files, job.stem + std::string(suffix));
}

// Makes sure that the orders which have not started never will. Returns whether any had started.
bool withdraw(const std::string& orders_path, size_t count) {
  bool any_started = false;
  for (size_t index = 0; index < count; ++index) {
    const std::string stem = stem_of(orders_path, index);
    const bool unstarted = claim_order(stem);
    if (unstarted) write_result(stem, {Status::skipped});
    any_started = any_started || !unstarted;
  }
  return any_started;
}

std::optional<EndedJob> ended_by_itself(const Job& job) {
  const auto result = read_result(job.stem);
  if (!result) return std::nullopt;
  EndedJob ended{job.attempt, *result, job.submission};
  ended.attempt.task.retries = 0;
  return ended;
}

}  // namespace

Journal::Journal(SlurmClient& client, const std::string& log_path, Log& log)
    : client_(client), directory_(state_directory(log_path)), log_(log) {
  make_directories(directory_ + "/jobs");
  journals_ = journal_directories(log_path);
  for (const std::string& path : paths_in(journals_)) {
    if (!path.ends_with(".orders")) continue;
    Orders submission = read_orders(path);
    const Receipt receipt = read_receipt(path);
    std::optional<Submission> found = Submission{.job_id = receipt.job_id, .cluster = receipt.cluster};
    if (receipt.job_id.empty()) found = find_by_token(path, submission.orders.at(0).task);
    if (!found) throw squeue_failure();
    if (!found->job_id.empty() || withdraw(path, submission.orders.size()))
      add_jobs(path, std::move(submission), *found);
  }
}

// The answer has no id if there is no such job. There is no answer if Slurm cannot say.
std::optional<Submission> Journal::find_by_token(const std::string& path, const Task& task) {
  for (const std::string& cluster : clusters_for(task)) {
    const auto queue = client_.queue(cluster);
    if (!queue) return std::nullopt;
    for (const auto& [id, job] : *queue) {
      if (job.comment.starts_with(token_of(path)))
        return Submission{.job_id = id.substr(0, id.find('_')), .cluster = cluster};
    }
  }
  return Submission();
}

void Journal::add_jobs(const std::string& path, Orders submission, const Submission& answer) {
  if (chosen_cluster_.empty()) chosen_cluster_ = answer.cluster;
  const std::vector<Order> orders = std::exchange(submission.orders, {});
  const auto shared = std::make_shared<const Orders>(std::move(submission));
  for (size_t index = 0; index < orders.size(); ++index) {
    const auto place = orders.size() > 1 ? std::optional(index) : std::nullopt;
    jobs_.push_back({orders[index].attempt(), stem_of(path, index), answer.job_id, place, shared, answer.cluster,
                     orders[index].prerequisites});
  }
}

Submission Journal::submit(Orders submission, const Array& array) {
  const std::string path = sformat("{}/jobs/{}.orders", directory_, random_id());
  submission.orders = array.orders;
  write_orders(path, submission);
  Strings command = sbatch_command(directory_, array, token_of(path));
  // A job can wait only for jobs on its own cluster, so all go to the cluster that sbatch chose first.
  const Strings clusters = clusters_for(array.orders[0].task);
  const bool may_choose =
      clusters == Strings{"all"} || (clusters.size() > 1 && std::ranges::count(clusters, chosen_cluster_) > 0);
  if (may_choose && !chosen_cluster_.empty()) command.push_back("--clusters=" + chosen_cluster_);
  Submission answer = client_.submit(command, batch_script(path));
  for (Micros pause = 1s; answer.refusal == Refusal::transient && pause <= 32s; pause *= 2) {
    cli::warn(sformat("{}; trying again in {}", answer.message, human_duration(pause)));
    client_.pause(pause, -1);
    // The controller may have accepted the job, with only its answer lost.
    answer = find_by_token(path, array.orders[0].task).value_or(Submission());
    if (answer.job_id.empty()) answer = client_.submit(command, batch_script(path));
  }
  if (answer.refusal == Refusal::none) {
    store(path + ".id", Receipt{answer.job_id, answer.cluster});
    add_jobs(path, std::move(submission), answer);
  } else if (answer.refusal != Refusal::transient) {
    unlink(path.c_str());
  }
  return answer;
}

// `state` is the state in which the job ended, and is empty if Slurm has forgotten the job.
EndedJob Journal::record_ending(const Job& job, std::string_view state) {
  if (auto ended = ended_by_itself(job)) return std::move(*ended);
  claim_order(job.stem);
  Record ending{.slurm_id = job.slurm_id()};
  if (!state.empty()) apply_slurm_state(state, 0, 0, ending);
  // The job's output may say what the state does not: why a forgotten job ended, or, with no cgroups, that memory ran
  // out.
  const std::string directory = job.stem.substr(0, job.stem.rfind("/jobs/"));
  const std::string output = sformat("{}/{}.out", directory, job.slurm_id());
  const auto told = ending_in_messages(read_tail(output, 4096));
  const bool state_says_why = !is_one_of(ending.error.type, {"", "exit"});
  if (told && (told->status == Status::oom || !state_says_why)) {
    ending.set_outcome(told->status, told->error.type, told->error.message);
  }
  const bool slurm_ended_it = told || state_says_why;
  if (!slurm_ended_it) {
    const std::string fate = state.empty() ? "Slurm has forgotten it" : sformat("ended {}", state);
    ending.set_outcome(Status::failed, "slurm",
                       sformat("its job left no record, and {}; see its output in {}", fate, directory));
  }
  std::vector<Record> records = read_left_records(job.stem, job.attempt);
  const Status seen = outcome_of(records, job.attempt).status;

  if (seen == Status::unknown || (seen != Status::ok && slurm_ended_it)) {
    apply_slurm_ending(records, job.attempt, job.submission->settings, ending, path_exists(job.stem + ".0.jsonl"));
  }
  EndedJob ended{last_attempt(records, job.attempt), outcome_of(records, job.attempt), job.submission};
  for (Record& record : records) {
    if (record.stderr_path.empty() && path_exists(output)) record.stdout_path = record.stderr_path = output;
  }
  log_.append_or_throw(records);
  write_result(job.stem, ended.outcome);
  return ended;
}

// `files` is a listing of the journal.
void Journal::ask_about(const std::string& cluster, const Strings& files, std::list<EndedJob>& ended) {
  const auto queue = client_.queue(cluster);
  if (!queue) return;
  std::set<std::string> gone;
  for (const Job& job : jobs_) {
    if (job.cluster == cluster && !job.job_id.empty() && !queue->contains(job.slurm_id())) gone.insert(job.job_id);
  }
  const JobTable accounts = gone.empty() ? JobTable() : client_.accounts(cluster, {gone.begin(), gone.end()});
  jobs_.remove_if([&](const Job& job) {
    const auto queued = queue->find(job.slurm_id());
    const bool in_queue = queued != queue->end();
    if (job.cluster != cluster || (in_queue && !has_ended(queued->second.state))) return false;
    const std::string state =
        in_queue ? queued->second.state : last_state(job, accounts, has_file(files, job, ".claim"));
    ended.push_back(record_ending(job, state));
    return true;
  });
}

std::list<EndedJob> Journal::collect(bool ask_slurm) {
  // One listing is far cheaper for a file server than a look for each job.
  const Strings files = paths_in(journals_);
  std::list<EndedJob> ended;
  std::set<std::string> clusters;
  jobs_.remove_if([&](const Job& job) {
    auto own = has_file(files, job, ".result") ? ended_by_itself(job) : std::nullopt;
    if (own) ended.push_back(std::move(*own));
    if (!own && ask_slurm) clusters.insert(job.cluster);
    return own.has_value();
  });
  for (const std::string& cluster : clusters) ask_about(cluster, files, ended);
  needs_slurm_ = std::ranges::any_of(jobs_, [&](const Job& job) { return has_file(files, job, ".ended"); });
  return ended;
}

bool Journal::user_has_jobs(const Task& task) {
  return std::ranges::any_of(clusters_for(task), [this](const std::string& cluster) {
    const auto queue = client_.queue(cluster);
    return !queue || std::ranges::any_of(*queue, [](const auto& job) { return !has_ended(job.second.state); });
  });
}

std::list<EndedJob> Journal::cancel_all() {
  std::map<std::string, std::set<std::string>> ids_by_cluster;
  std::set<std::string> stop_files;
  for (const Job& job : jobs_) {
    if (!job.job_id.empty()) ids_by_cluster[job.cluster].insert(job.job_id);
    stop_files.insert(job.submission->stop_file);
  }
  // Without the stop file, cancelling one job could let its dependant start before that is cancelled too.
  for (const std::string& path : stop_files) stop_run(path);
  for (const auto& [cluster, ids] : ids_by_cluster) client_.cancel(cluster, {ids.rbegin(), ids.rend()});
  return await_the_end([](const Job& /*any*/) { return true; });
}

std::list<EndedJob> Journal::cancel(const std::function<bool(const std::string&)>& is_chosen) {
  const auto is_awaited = [&](const Job& job) { return !job.job_id.empty() && is_chosen(job.attempt.task.name); };
  std::map<std::string, Strings> ids_by_cluster;
  for (const Job& job : jobs_) {
    if (!is_awaited(job)) continue;
    mark_cancelled(job.stem);
    ids_by_cluster[job.cluster].push_back(job.slurm_id());
  }
  for (const auto& [cluster, ids] : ids_by_cluster) client_.cancel(cluster, {ids.rbegin(), ids.rend()});
  return await_the_end(is_awaited);
}

std::list<EndedJob> Journal::await_the_end(const std::function<bool(const Job&)>& is_awaited) {
  std::list<EndedJob> ended;
  for (Micros pause = 250ms; std::ranges::any_of(jobs_, is_awaited) && pause <= 64s; pause *= 2) {
    client_.pause(pause, -1);
    ended.splice(ended.end(), collect(true));
  }
  if (std::ranges::any_of(jobs_, is_awaited))
    cli::warn("some jobs are still ending; --cancel or --resume will record them");
  return ended;
}

void Journal::tidy() {
  if (!jobs_.empty()) return;
  // The orders go first, because no other file is looked at without them.
  Strings files = paths_in(journals_);
  std::stable_partition(files.begin(), files.end(), [](const std::string& name) { return name.ends_with(".orders"); });
  for (const std::string& path : files) unlink(path.c_str());
}

}  // namespace tu::run
