#include "slurm/journal.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/format.h"
#include "base/ids.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/program.h"
#include "record/slurm_state.h"

namespace tu::run {
namespace {

std::string token_of(std::string_view path) { return "run-task:" + std::string(base_name(path).substr(0, 32)); }

std::string find_by_token(const std::map<std::string, Queued>& queue, const std::string& token) {
  for (const auto& [id, job] : queue) {
    if (job.comment.starts_with(token)) return id.substr(0, id.find('_'));
  }
  return "";
}

std::map<std::string, Queued> read_queue_or_fail() {
  auto queue = read_queue();
  if (!queue) throw Error(ErrorKind::system, "squeue failed, so it is not known which jobs are alive");
  return std::move(*queue);
}

}  // namespace

// A requeued job would be a second run of its task.
Strings sbatch_command(const std::string& directory, size_t tasks, const Strings& options, const std::string& comment) {
  Strings words{"sbatch",
                "--parsable",
                "--no-requeue",
                "--export=ALL",
                "--comment=" + comment,
                sformat("--output={}/{}.out", replace_all(directory, "%", "%%"), tasks > 1 ? "%A_%a" : "%j")};
  if (tasks > 1) words.push_back(sformat("--array=0-{}", tasks - 1));
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

std::string batch_script(const std::string& orders_path) {
  return sformat("#!/bin/sh\nexec {}\n", shell_words(runner_command("job", orders_path)));
}

Journal::Journal(const std::string& log_path, Log& log) : directory_(state_directory(log_path)), log_(log) {
  make_directories(directory_ + "/jobs");
  std::optional<std::map<std::string, Queued>> queue;
  for (const std::string& name : list_directory(directory_ + "/jobs")) {
    if (!name.ends_with(".orders")) continue;
    const std::string path = sformat("{}/jobs/{}", directory_, name);
    const auto orders = std::make_shared<const Orders>(read_orders(path));
    std::string job_id = try_read_file(path + ".id").value_or("");
    if (job_id.empty()) job_id = find_by_token(queue ? *queue : queue.emplace(read_queue_or_fail()), token_of(path));
    bool has_run = false;
    for (size_t i = 0; job_id.empty() && i < orders->orders.size(); ++i) {
      if (claim(stem_of(path, i))) {
        replace_file(stem_of(path, i) + ".result", status_name(Status::skipped));
      } else {
        has_run = true;
      }
    }
    if (!job_id.empty() || has_run) enter(path, orders, job_id);
  }
  for (Submitted& submitted : outstanding_) submitted.adopted = true;
}

std::vector<const Submitted*> Journal::enter(const std::string& path, const std::shared_ptr<const Orders>& orders,
                                             const std::string& job_id) {
  std::vector<const Submitted*> entered;
  const size_t count = orders->orders.size();
  for (size_t i = 0; i < count; ++i) {
    entered.push_back(
        &outstanding_.emplace_back(Submitted{orders->orders[i].job, stem_of(path, i), i, count > 1, job_id, orders}));
  }
  return entered;
}

std::vector<const Submitted*> Journal::submit(Orders orders, const Strings& options, const std::string& comment) {
  const std::string path = sformat("{}/jobs/{}.orders", directory_, random_id());
  write_orders(path, orders);
  const Strings command =
      sbatch_command(directory_, orders.orders.size(), options, std::string(trim(token_of(path) + " " + comment)));
  std::string job_id;
  for (std::chrono::seconds pause(1); job_id.empty(); pause *= 2) {
    const Captured answer = capture({.argv = command}, batch_script(path));
    const std::string_view last_line = split(trim(answer.out), '\n').back();
    job_id = last_line.substr(0, last_line.find(';'));
    if (answer.status == 0 && to_integer(job_id)) break;
    const Refusal refusal = classify_refusal(answer.err);
    if (refusal != Refusal::passing) unlink(path.c_str());
    if (refusal != Refusal::passing || pause > std::chrono::seconds(32)) {
      throw Refused(
          sformat("Slurm refused {}: {}", quote(orders.orders[0].job.task.name), trim(answer.err + answer.out)),
          refusal);
    }
    cli::warn(sformat("{}; trying again in {}", trim(answer.err), human_duration(pause)));
    std::this_thread::sleep_for(pause);
    // The controller may have taken it, and only the answer been lost.
    job_id = find_by_token(read_queue().value_or(std::map<std::string, Queued>()), token_of(path));
  }
  replace_file(path + ".id", job_id);
  return enter(path, std::make_shared<const Orders>(std::move(orders)), job_id);
}

// `state` is Slurm's, or empty if it has forgotten the job.
std::optional<Journal::Settled> Journal::settle(const Submitted& submitted, std::string_view state) {
  Record ending{.slurm_id = submitted.slurm_id()};
  // Newer releases show more flags in place of a state, and all are of jobs that go on.
  if (!state.empty() && !(is_slurm_state(state) && apply_slurm_state(state, 0, 0, ending))) return std::nullopt;
  if (const auto result = try_read_file(submitted.stem + ".result"))
    return Settled{submitted, {.status = status_named(*result)}, false};
  claim(submitted.stem);
  std::vector<Record> records = read_left_records(submitted.stem, submitted.job);
  const Status seen = outcome_of(records, submitted.job).status;
  // The job's output knows what the state may not: of a job that is forgotten, and of memory where there are no
  // cgroups.
  const auto told = step_ending(read_tail(sformat("{}/{}.out", directory_, submitted.slurm_id()), 4096));
  if (told && (told->status == Status::oom || ending.error_type.empty() || ending.error_type == "exit")) {
    ending.set_outcome(told->status, told->error_type, told->error_message);
  }
  const bool slurm_ended_it =
      ending.status != Status::unknown && ending.status != Status::ok && ending.error_type != "exit";
  if (!slurm_ended_it) {
    ending.set_outcome(Status::failed, "slurm",
                       sformat("its job left no record, and {}; see its output in {}",
                               state.empty() ? "Slurm has forgotten it" : sformat("ended {}", state), directory_));
  }
  if (seen != Status::ok && (slurm_ended_it || seen == Status::unknown))
    blame(records, submitted.job, submitted.orders->settings, ending);
  Settled settled{submitted, outcome_of(records, submitted.job), true};
  for (const Record& record : records)
    settled.submitted.job.attempt = std::max(settled.submitted.job.attempt, record.attempt.value_or(1));
  if (const std::string problem = append_all(log_, records); !problem.empty()) throw Error(ErrorKind::system, problem);
  replace_file(submitted.stem + ".result", status_name(settled.outcome.status));
  return settled;
}

std::vector<Journal::Settled> Journal::collect(bool ask_slurm) {
  std::vector<Settled> settled;
  const auto settle_each = [&](const std::function<std::optional<Settled>(const Submitted&)>& attempt) {
    outstanding_.remove_if([&](const Submitted& submitted) {
      auto result = attempt(submitted);
      if (result) settled.push_back(std::move(*result));
      return result.has_value();
    });
  };
  // One listing is far cheaper for a file server than a look for each job.
  const Strings files = list_directory(directory_ + "/jobs");
  const auto exists = [&files](const std::string& path) {
    return std::ranges::binary_search(files, std::string(base_name(path)));
  };
  needs_slurm_ = false;
  settle_each([&](const Submitted& submitted) {
    return exists(submitted.stem + ".result") ? settle(submitted, "") : std::nullopt;
  });

  if (const auto queue = ask_slurm && !outstanding_.empty() ? read_queue() : std::nullopt) {
    std::set<std::string> forgotten;
    for (const Submitted& submitted : outstanding_) {
      if (!submitted.job_id.empty() && !queue->contains(submitted.slurm_id())) forgotten.insert(submitted.job_id);
    }
    const auto accounts =
        forgotten.empty() ? std::map<std::string, std::string>() : read_accounts({forgotten.begin(), forgotten.end()});
    settle_each([&](const Submitted& submitted) {
      if (const auto queued = queue->find(submitted.slurm_id()); queued != queue->end())
        return settle(submitted, queued->second.state);
      if (const auto account = accounts.find(submitted.slurm_id()); account != accounts.end()) {
        Record ignored;  // the queue has the last word on whether it is alive
        return settle(submitted, is_slurm_state(account->second) && apply_slurm_state(account->second, 0, 0, ignored)
                                     ? account->second
                                     : "");
      }
      // The part of an array that never started ends as one row, or as none.
      const auto whole = accounts.lower_bound(submitted.job_id + "_[");
      const bool in_row = whole != accounts.end() && whole->first.starts_with(submitted.job_id + "_[") &&
                          whole->second.starts_with("CANCELLED");
      return settle(submitted, in_row || (submitted.in_array && !exists(submitted.stem + ".claim")) ? "CANCELLED" : "");
    });
  }
  for (const Submitted& submitted : outstanding_) needs_slurm_ = needs_slurm_ || exists(submitted.stem + ".ended");
  return settled;
}

void Journal::cancel_all() {
  std::set<std::string> ids;
  std::set<std::string> stop_files;
  for (const Submitted& submitted : outstanding_) {
    if (!submitted.job_id.empty()) ids.insert(submitted.job_id);
    stop_files.insert(submitted.orders->stop_file);
  }
  // Else a job that another's end releases could start before its own turn comes.
  for (const std::string& path : stop_files) try_open(path, O_WRONLY | O_CREAT);
  cancel_jobs({ids.rbegin(), ids.rend()});
}

void Journal::tidy() {
  if (!outstanding_.empty()) return;
  // The orders go first: without them nothing else is looked at.
  Strings files = list_directory(directory_ + "/jobs");
  std::stable_partition(files.begin(), files.end(), [](const std::string& name) { return name.ends_with(".orders"); });
  for (const std::string& name : files) unlink(sformat("{}/jobs/{}", directory_, name).c_str());
}

}  // namespace tu::run
