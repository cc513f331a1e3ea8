#include "slurm/client.h"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "cli/program.h"
#include "host/slurm_query.h"
#include "process/helper.h"
#include "slurm/requests.h"
#include "slurm/variables.h"
#include "sys/fd.h"

namespace tu::run {
namespace {

// At MaxJobCount, and under a limit on the rate of requests, Slurm's programs keep trying for minutes.
Captured call(const Launch& request, const std::string& input = "") {
  std::future<Captured> answer = std::async(std::launch::async, [&] { return capture(request, input); });
  if (answer.wait_for(std::chrono::seconds(15)) == std::future_status::timeout) {
    cli::say(
        sformat("still waiting for {}; Slurm may be busy, full, or limiting the rate of requests", request.argv[0]));
  }
  return answer.get();
}

Captured ask(const std::string& cluster, Strings argv) { return call(slurm_query(cluster, std::move(argv))); }

// Reads lines of "id|state" or "id|state|reason|comment".
JobTable parse_table(std::string_view text) {
  JobTable jobs;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() < 2) continue;
    // In a federation each cluster has a row for the job, and only the cluster that runs it has its true state.
    const auto known = jobs.find(std::string(fields[0]));
    if (known != jobs.end() && (fields[1] == "REVOKED" || (fields[1] == "PENDING" && known->second.state != "REVOKED")))
      continue;
    const std::string_view reason = fields.size() > 3 && fields[2] != "None" ? fields[2] : "";
    jobs[std::string(fields[0])] = {std::string(fields[1]), std::string(fields.back()), std::string(reason)};
  }
  return jobs;
}

std::optional<int64_t> setting_in(std::string_view config, std::string_view key) {
  const size_t at = config.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view value = trim(config.substr(config.find('=', at) + 1));
  return to_integer(value.substr(0, value.find_first_not_of("0123456789")));
}

class CommandClient : public SlurmClient {
 public:
  Submission submit(const Strings& sbatch_command, const std::string& script) override {
    Launch request{.argv = sbatch_command};
    for (const std::string& name : variables_to_withhold(SlurmCall::sbatch)) request.environment.unset(name);
    const Captured answer = call(request, script);
    const std::string_view last_line = split(trim(answer.out), '\n').back();
    const auto parts = split(last_line, ';');
    if (answer.status == 0 && to_integer(parts[0])) {
      return {.job_id = std::string(parts[0]), .cluster = std::string(parts.size() > 1 ? parts[1] : "")};
    }
    return {.refusal = classify_refusal(answer.err), .message = std::string(trim(answer.err + answer.out))};
  }

  std::optional<JobTable> queue(const std::string& cluster) override {
    const Captured answer = ask(cluster, {"squeue", "--noheader", "--all", "--sibling", "--array", "--states=all",
                                          sformat("--user={}", getuid()), "--format=%i|%T|%r|%k"});
    return answer.status == 0 ? std::optional(parse_table(answer.out)) : std::nullopt;
  }

  JobTable accounts(const std::string& cluster, const Strings& job_ids) override {
    const std::string jobs = "--jobs=" + join(job_ids, ",");
    return parse_table(ask(cluster, {"sacct", "--noheader", "--parsable2", "--allocations", "--federation",
                                     "--format=JobID,State", jobs})
                           .out);
  }

  void cancel(const std::string& cluster, const Strings& job_ids) override {
    const Captured answer = ask(cluster, Strings{"scancel", "--quiet"} + job_ids);
    if (answer.status != 0)
      throw Error(ErrorKind::system,
                  sformat("scancel failed, so the jobs or steps may still be running: {}", trim(answer.err)));
  }

  std::string end_time(const std::string& job_id) override {
    try {
      const Captured answer = ask("", {"squeue", "--noheader", "--jobs=" + job_id, "--format=%e"});
      return std::string(trim(split(answer.out, '\n').front()));
    } catch (const LaunchError&) {
      return "";
    }
  }

  size_t largest_array() override {
    if (!config_) config_ = ask("", {"scontrol", "show", "config"}).out;
    const int64_t size = setting_in(*config_, "\nMaxArraySize").value_or(kDefaultLargestArray);
    const int64_t tasks = setting_in(*config_, "max_array_tasks").value_or(size);
    // Each job reads its whole array's orders, so very large arrays are avoided.
    return static_cast<size_t>(std::clamp<int64_t>(std::min(size, tasks), 1, 10'000));
  }

  bool has_step(const std::string& step_id) override {
    const std::string job(split(step_id, '.').front());
    const Captured answer = ask("", {"squeue", "--noheader", "--all", "--steps", "--jobs=" + job, "--format=%i"});
    if (answer.status != 0 && !mentions(answer.err, {"Invalid job id"})) {
      throw Error(ErrorKind::system,
                  sformat("squeue failed, so it is not known whether step {} is alive; try again once squeue answers",
                          step_id));
    }
    return std::ranges::count(split(answer.out, '\n'), step_id) > 0;
  }

  bool can_start_step() override { return !mentions(capture({.argv = trial_step()}).err, {"nodes are busy"}); }

  std::vector<AllocatedNode> nodes() override { return allocated_nodes(); }

  // srun has a process group of its own, because it takes Ctrl-C for a question. The driver passes signals on.
  WorkerStep start_worker(const Strings& srun_command, int lock) override {
    Pipe input = make_pipe();
    Pipe output = make_pipe();
    const Launched srun = launch({.argv = srun_command,
                                  .stdio = {input.read.get(), output.write.get(), -1},
                                  .extra_fds = {lock},
                                  .process_group = 0});
    return {srun.pid, std::move(input.write), std::move(output.read)};
  }

  Micros time_to_end_a_step() const override { return std::chrono::seconds(2); }

  void pause(Micros time, int fd) override { readable(fd, static_cast<int>(time.count() / 1000)); }

 private:
  std::optional<std::string> config_;
};

}  // namespace

std::unique_ptr<SlurmClient> command_client() { return std::make_unique<CommandClient>(); }

Error squeue_failure() {
  return {ErrorKind::system, "squeue failed, so it is not known which jobs are alive; try again once squeue answers"};
}

Refusal classify_refusal(std::string_view message) {
  if (mentions(message, {"MaxSubmit", "GrpSubmit", "MaxJobCount", "job queue full", "Unable to create job record",
                         "Resource temporarily unavailable", "temporarily unable"})) {
    return Refusal::limit;
  }
  const bool transient = mentions(message, {"Socket timed out", "Unable to contact", "Communication connection failure",
                                            "Zero Bytes were transmitted", "standby mode", "Rate limit exceeded"});
  return transient ? Refusal::transient : Refusal::final;
}

}  // namespace tu::run
