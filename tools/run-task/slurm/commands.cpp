#include "slurm/commands.h"

#include <unistd.h>

#include <algorithm>

#include "base/environment.h"
#include "base/format.h"
#include "base/text.h"
#include "record/slurm_state.h"
#include "task/kind.h"
#include "task/slurm_request.h"

namespace tu::run {
namespace {

// The user's SQUEUE_FORMAT and the like would change the answers.
Captured ask(Strings argv) {
  Launch request{.argv = std::move(argv)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(split(*entry, '=').front());
    if (name.starts_with("SQUEUE_") || name.starts_with("SACCT_") || name.starts_with("SCANCEL_"))
      request.environment.unset(name);
  }
  return capture(std::move(request));
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [text](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

Strings shape_options(const Resources& wanted) {
  const int ranks = wanted.ranks.value_or(1);
  Strings options{sformat("--ntasks={}", ranks), sformat("--cpus-per-task={}", wanted.cpus.value_or(1))};
  if (wanted.nodes || ranks == 1) options.push_back(sformat("--nodes={}", wanted.nodes.value_or(1)));
  if (wanted.nodes > 1) options.push_back(sformat("--ntasks-per-node={}", divide_up(ranks, *wanted.nodes)));
  if (wanted.gpus > 0) options.push_back(sformat("{}{}", ranks > 1 ? "--gpus-per-task=" : "--gres=gpu:", *wanted.gpus));
  return options;
}

// `mem` is each rank's. Where Slurm chooses the nodes, it can only be said for each CPU.
Strings limit_options(const Resources& wanted) {
  Strings options;
  const int ranks = wanted.ranks.value_or(1);
  if (wanted.mem > 0 && (wanted.nodes || ranks == 1)) {
    const double on_node =
        static_cast<double>(*wanted.mem) * static_cast<double>(divide_up(ranks, wanted.nodes.value_or(1)));
    options.push_back("--mem=" + slurm_memory(to_amount(on_node).value_or(kLargestAmount) + kStepDaemonHeadroom));
  } else if (wanted.mem > 0) {
    options.push_back("--mem-per-cpu=" + slurm_memory((*wanted.mem + kStepDaemonHeadroom) / wanted.cpus.value_or(1)));
  }
  if (wanted.time > Micros(0)) options.push_back("--time=" + slurm_time(*wanted.time));
  return options;
}

void append(Strings& words, const Strings& more) { words.insert(words.end(), more.begin(), more.end()); }

}  // namespace

bool inside_allocation() { return !env_or("SLURM_JOB_ID").empty(); }

int64_t parse_cpus_per_node(std::string_view list) {
  const auto count = [](std::string_view text) {
    return std::clamp<int64_t>(to_integer(text).value_or(0), 0, INT32_MAX / 2);
  };
  int64_t total = 0;
  for (const std::string_view part : split(list, ',')) {
    const size_t times = part.find("(x");
    const int64_t nodes = times == std::string_view::npos ? 1 : count(part.substr(times + 2, part.size() - times - 3));
    total = capped_sum(total, count(part.substr(0, times)) * nodes);
  }
  return total;
}

int64_t allocated_cpus() {
  const int64_t total = parse_cpus_per_node(env_or("SLURM_JOB_CPUS_PER_NODE"));
  if (total <= 0)
    throw Error(ErrorKind::system, "SLURM_JOB_ID is set, but SLURM_JOB_CPUS_PER_NODE does not say what the job has");
  return total;
}

Strings runner_command(std::string_view role, const std::string& orders_path) {
  return {installed_path("libexec/taskutils/run-task-slurm"), std::string(role), orders_path};
}

Strings job_options(const Task& task) {
  Strings options = shape_options(task.resources);
  append(options, limit_options(task.resources));
  append(options, task.slurm_args);
  return options;
}

Job step_job(const Job& job, const std::string& orders_path, size_t index, bool whole_job) {
  const Task& task = job.task;
  Strings words{"srun",
                "--quiet",
                "--export=ALL",
                "--input=none",
                "--kill-on-bad-exit=1",
                "--job-name=" + printable(kind_of(task))};
  if (!whole_job) {
    // The allocation's own shape must not become each step's.
    Strings without{"env"};
    for (const char* name : {"NTASKS_PER_NODE", "NNODES", "JOB_NUM_NODES", "MEM_PER_CPU", "MEM_PER_NODE", "MEM_PER_GPU",
                             "GPUS", "GPUS_PER_NODE", "GPUS_PER_TASK", "CPUS_PER_GPU", "TRES_PER_TASK", "CPUS_PER_TASK",
                             "CPU_BIND", "CPU_BIND_LIST", "CPU_BIND_TYPE"}) {
      append(without, {"-u", sformat("SLURM_{}", name)});
    }
    words.insert(words.begin(), without.begin(), without.end());
    words.emplace_back("--exact");
    append(words, limit_options(task.resources));
    // Unless told otherwise, a step takes all the job's GPUs and memory. For a step, 0 sets no memory aside.
    if (task.resources.gpus.value_or(0) == 0) words.emplace_back("--gres=none");
    if (task.resources.mem.value_or(0) == 0) words.emplace_back("--mem=0");
  }
  append(words, shape_options(task.resources));
  if (!whole_job) append(words, task.slurm_args);
  append(words, runner_command("step", orders_path));
  words.push_back(std::to_string(index));
  return {.task = {.name = task.name, .cmd = {words}}, .attempt = job.attempt};
}

std::optional<Record> step_ending(std::string_view messages) {
  const char* state = mentions(messages, {"DUE TO TIME LIMIT"}) ? "TIMEOUT"
                      : mentions(messages, {"oom-kill", "oom_kill", "Out Of Memory", "exceeded memory limit",
                                            "Exceeded job memory limit"})
                          ? "OUT_OF_MEMORY"
                      : mentions(messages, {"DUE TO NODE FAILURE", "Node failure"}) ? "NODE_FAIL"
                      : mentions(messages, {"DUE TO PREEMPTION"})                   ? "PREEMPTED"
                      : mentions(messages, {" CANCELLED AT "})                      ? "CANCELLED"
                                                                                    : nullptr;
  Record ending;
  return state != nullptr && apply_slurm_state(state, 0, 0, ending) ? std::optional(ending) : std::nullopt;
}

size_t largest_array() {
  const std::string settings = ask({"scontrol", "show", "config"}).out;
  int64_t largest = 1001;
  for (const std::string_view key : {"\nMaxArraySize", "max_array_tasks"}) {
    const size_t at = settings.find(key);
    if (at == std::string::npos) continue;
    const std::string_view value = trim(std::string_view(settings).substr(settings.find('=', at) + 1));
    const int64_t stated = to_integer(value.substr(0, value.find_first_not_of("0123456789"))).value_or(largest);
    largest = key[0] == '\n' ? stated : std::min(largest, stated);
  }
  // Each job reads its whole array's orders.
  return static_cast<size_t>(std::clamp<int64_t>(largest, 1, 10'000));
}

std::optional<std::map<std::string, Queued>> read_queue() {
  const Captured answer = ask({"squeue", "--noheader", "--all", "--array", "--states=all",
                               sformat("--user={}", getuid()), "--format=%i|%T|%k"});
  if (answer.status != 0) return std::nullopt;
  std::map<std::string, Queued> queue;
  for (const std::string_view line : split(answer.out, '\n')) {
    if (const auto fields = split(line, '|'); fields.size() >= 3)
      queue[std::string(fields[0])] = {std::string(fields[1]), std::string(fields[2])};
  }
  return queue;
}

std::map<std::string, std::string> read_accounts(const Strings& job_ids) {
  std::map<std::string, std::string> states;
  const Captured answer = ask(
      {"sacct", "--noheader", "--parsable2", "--allocations", "--format=JobID,State", "--jobs=" + join(job_ids, ",")});
  for (const std::string_view line : split(answer.out, '\n')) {
    if (const auto fields = split(line, '|'); fields.size() == 2) states[std::string(fields[0])] = fields[1];
  }
  return states;
}

void cancel_jobs(const Strings& job_ids) {
  Strings words{"scancel", "--quiet"};
  append(words, job_ids);
  const Captured answer = job_ids.empty() ? Captured{} : ask(words);
  if (answer.status != 0) throw Error(ErrorKind::system, "scancel failed: " + std::string(trim(answer.err)));
}

Refusal classify_refusal(std::string_view message) {
  if (mentions(message, {"MaxSubmit", "GrpSubmit", "Resource temporarily unavailable", "temporarily unable"}))
    return Refusal::limit;
  return mentions(message, {"Socket timed out", "Unable to contact", "Communication connection failure",
                            "Zero Bytes were transmitted", "standby mode"})
             ? Refusal::passing
             : Refusal::final;
}

}  // namespace tu::run
