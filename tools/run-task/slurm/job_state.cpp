#include "slurm/job_state.h"

#include <algorithm>

#include "record/slurm_state.h"

namespace tu::run {

// Version 1 stored only the number.
Receipt read_receipt(const std::string& orders_path) {
  const std::string text = try_read_file(orders_path + ".id").value_or("");
  return text.starts_with('{') ? parse_stored<Receipt>(text) : Receipt{text};
}

// Newer releases of Slurm show more flags in place of a state, and all of those belong to jobs that are alive.
bool has_ended(std::string_view state) {
  Record ignored;
  return is_slurm_state(state) && apply_slurm_state(state, 0, 0, ignored) && ignored.error.type != "requeued";
}

std::string last_state(const Job& job, const JobTable& accounts, bool has_started) {
  if (const auto own = accounts.find(job.slurm_id()); own != accounts.end()) {
    return has_ended(own->second.state) ? own->second.state : "";
  }
  // The part of an array that never started ends as one row, or as none.
  const std::string range = job.job_id + "_[";
  const auto row = accounts.lower_bound(range);
  const bool in_row =
      row != accounts.end() && row->first.starts_with(range) && row->second.state.starts_with("CANCELLED");
  return in_row || (job.index && !has_started) ? "CANCELLED" : "";
}

// The result's keys are clusters.
static std::map<std::string, std::vector<Job>> jobs_with_no_result(const std::string& log_path) {
  std::map<std::string, std::vector<Job>> jobs;
  const Strings files = paths_in(journal_directories(log_path));
  for (const std::string& path : files) {
    // Orders are private to their owner, and go when the run ends.
    const auto bytes = path.ends_with(".orders") ? try_read_file(path) : std::nullopt;
    if (!bytes) continue;
    const std::vector<Order> orders = parse_orders(*bytes).orders;
    const Receipt receipt = read_receipt(path);
    for (size_t index = 0; index < orders.size() && !receipt.job_id.empty(); ++index) {
      const std::string stem = stem_of(path, index);
      if (std::ranges::binary_search(files, stem + ".result")) continue;
      const auto place = orders.size() > 1 ? std::optional(index) : std::nullopt;
      jobs[receipt.cluster].push_back({{.task = {.name = orders[index].task.name}}, stem, receipt.job_id, place});
    }
  }
  return jobs;
}

std::vector<JobStatus> peek_at_jobs(SlurmClient& client, const std::string& log_path,
                                    const std::function<bool(std::string_view name)>& is_of_interest) {
  std::vector<JobStatus> statuses;
  for (auto& [cluster, jobs] : jobs_with_no_result(log_path)) {
    std::erase_if(jobs, [&](const Job& job) { return is_of_interest && !is_of_interest(job.attempt.task.name); });
    if (jobs.empty()) continue;
    const auto queue = client.queue(cluster);
    if (!queue) throw squeue_failure();
    std::set<std::string> gone;
    for (const Job& job : jobs) {
      if (!queue->contains(job.slurm_id())) gone.insert(job.job_id);
    }
    const JobTable accounts = gone.empty() ? JobTable() : client.accounts(cluster, {gone.begin(), gone.end()});
    for (const Job& job : jobs) {
      const auto queued = queue->find(job.slurm_id());
      const bool in_queue = queued != queue->end();
      const JobInfo info =
          in_queue ? queued->second : JobInfo{last_state(job, accounts, path_exists(job.stem + ".claim"))};
      const bool is_over = !in_queue || has_ended(info.state);
      if (is_over && read_result(job.stem)) continue;
      statuses.push_back({job.attempt.task.name, job.slurm_id(), info.state, info.reason, is_over});
    }
  }
  const auto in_order_of_submission = [](const JobStatus& job) { return std::pair(job.slurm_id.size(), job.slurm_id); };
  std::ranges::sort(statuses, {}, in_order_of_submission);
  return statuses;
}

}  // namespace tu::run
