#include "slurm/requests.h"

#include "sys/environment.h"
#include "task/kind.h"
#include "task/slurm_request.h"

namespace tu::run {

static Strings shape_options(const Resources& wanted) {
  const int ranks = wanted.ranks.value_or(1);
  Strings options{sformat("--ntasks={}", ranks), sformat("--cpus-per-task={}", wanted.cpus.value_or(1))};
  if (wanted.nodes || ranks == 1) options.push_back(sformat("--nodes={}", wanted.nodes.value_or(1)));
  if (wanted.nodes > 1) options.push_back(sformat("--ntasks-per-node={}", divide_up(ranks, *wanted.nodes)));
  if (const int gpus = wanted.gpu_count())
    options.push_back(sformat("{}{}", ranks > 1 ? "--gpus-per-task=" : "--gres=gpu:", gpus));
  return options;
}

// `mem` is each rank's. Where Slurm chooses the nodes, it can only be said for each CPU.
static Strings limit_options(const Resources& wanted) {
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

struct SortedOptions {
  Strings for_sbatch;
  Strings for_srun;
};

static SortedOptions sort_options(const Strings& words) {
  SortedOptions sorted;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view name = split(words[i], '=').front();
    const bool takes_value =
        is_one_of(name, {"--mpi", "--cpu-bind", "--task-prolog", "--task-epilog", "--prolog", "--epilog"});
    const bool is_flag =
        is_one_of(name, {"--exact", "--overlap", "--label", "--unbuffered", "--kill-on-bad-exit", "--preserve-env"});
    (takes_value || is_flag ? sorted.for_srun : sorted.for_sbatch).push_back(words[i]);
    if (takes_value && name == words[i] && i + 1 < words.size()) sorted.for_srun.push_back(words[++i]);
  }
  return sorted;
}

// srun reads these as options, so the allocation's shape, or an enclosing step's, would become each step's.
static Strings without_the_allocations_shape() {
  constexpr std::string_view kNames =
      "NNODES JOB_NUM_NODES NTASKS_PER_NODE NTASKS_PER_SOCKET NTASKS_PER_CORE NTASKS_PER_GPU NTASKS_PER_TRES "
      "MEM_PER_CPU MEM_PER_NODE MEM_PER_GPU CPUS_PER_TASK CPUS_PER_GPU TRES_PER_TASK "
      "GPUS GPUS_PER_NODE GPUS_PER_SOCKET GPUS_PER_TASK GPU_BIND TRES_BIND CPU_BIND CPU_BIND_LIST CPU_BIND_TYPE "
      "LABELIO";
  Strings words{"env"};
  for (const std::string_view name : split(kNames, ' ')) words.insert(words.end(), {"-u", sformat("SLURM_{}", name)});
  return words;
}

static Strings runner_command(const std::string& role, const std::string& orders_path) {
  return {installed_path("libexec/taskutils/run-task-slurm"), role, orders_path};
}

static Attempt srun(const Attempt& attempt, const Strings& options, const std::string& orders_path, size_t index) {
  Strings words{"srun", "--quiet", "--export=ALL", "--input=none", "--kill-on-bad-exit=1"};
  words.push_back("--job-name=" + printable(kind_of(attempt.task)));
  words = words + options + runner_command("step", orders_path) + Strings{std::to_string(index)};
  return {.task = {.name = attempt.task.name, .cmd = {words}}, .number = attempt.number, .passing = attempt.passing};
}

bool inside_allocation() { return !env_or("SLURM_JOB_ID").empty(); }

// CPUs, and how many nodes in a row have so many.
static std::vector<std::pair<int64_t, int64_t>> node_groups(std::string_view list) {
  const auto count = [](std::string_view text) {
    return std::clamp<int64_t>(to_integer(text).value_or(0), 0, INT32_MAX / 2);
  };
  std::vector<std::pair<int64_t, int64_t>> groups;
  for (const std::string_view part : split(list, ',')) {
    const size_t times = part.find("(x");
    const int64_t nodes = times == std::string_view::npos ? 1 : count(part.substr(times + 2, part.size() - times - 3));
    groups.emplace_back(count(part.substr(0, times)), nodes);
  }
  return groups;
}

int64_t parse_cpus_per_node(std::string_view list) {
  int64_t total = 0;
  for (const auto& [cpus, nodes] : node_groups(list)) total = capped_sum(total, cpus * nodes);
  return total;
}

std::vector<int64_t> allocated_cpus_by_node() {
  std::vector<int64_t> by_node;
  for (const auto& [cpus, nodes] : node_groups(env_or("SLURM_JOB_CPUS_PER_NODE")))
    by_node.insert(by_node.end(), nodes, cpus);
  return by_node;
}

int64_t allocated_cpus() {
  const int64_t total = parse_cpus_per_node(env_or("SLURM_JOB_CPUS_PER_NODE"));
  if (total <= 0)
    throw Error(ErrorKind::system, "SLURM_JOB_ID is set, but SLURM_JOB_CPUS_PER_NODE does not say what the job has");
  return total;
}

bool needs_srun(const Task& task) {
  return task.resources.ranks > 1 || !sort_options(task.slurm_args).for_srun.empty();
}

Strings clusters_for(const Task& task) {
  std::string list = env_or("SBATCH_CLUSTERS", env_or("SLURM_CLUSTERS"));
  const Strings& words = task.slurm_args;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with("--clusters=") || word.starts_with("--cluster=")) list = word.substr(word.find('=') + 1);
    if (word.starts_with("-M")) list = word.substr(2);
    if (is_one_of(word, {"-M", "--clusters", "--cluster"}) && i + 1 < words.size()) list = words[++i];
  }
  const auto names = split(list, ',');
  return {names.begin(), names.end()};
}

Strings job_options(const Task& task) {
  const std::string name = "--job-name=" + printable(kind_of(task)).substr(0, 200);
  return Strings{name} + shape_options(task.resources) + limit_options(task.resources) +
         sort_options(task.slurm_args).for_sbatch;
}

// A requeued job runs its task again with no regard to --retries, so the user must ask for that.
Strings sbatch_command(const std::string& directory, const Array& array, const std::string& token) {
  const size_t tasks = array.orders.size();
  Strings words{"sbatch", "--parsable", "--no-requeue", "--export=ALL"};
  words.push_back(sformat("--comment={}", trim(token + " " + array.comment)));
  words.push_back(sformat("--output={}/{}.out", replace_all(directory, "%", "%%"), tasks > 1 ? "%A_%a" : "%j"));
  if (tasks > 1) words.push_back(sformat("--array=0-{}", tasks - 1));
  return words + array.options;
}

std::string batch_script(const std::string& orders_path) {
  return sformat("#!/bin/sh\nexec {}\n", shell_words(runner_command("job", orders_path)));
}

Strings trial_step() {
  return without_the_allocations_shape() +
         Strings{"srun", "--immediate=2", "--job-name=run-task", "--input=none", "--exact", "--gres=none", "--mem=0"} +
         shape_options({}) + Strings{"true"};
}

// It overlaps, so as to start under `srun --pty`, and to let tasks with ranks start beside it.
Strings worker_step(size_t node) {
  return without_the_allocations_shape() +
         Strings{"srun",       "--quiet",   "--export=ALL", "--job-name=run-task",          "--overlap", "--mem=0",
                 "--mpi=none", "--nodes=1", "--ntasks=1",   sformat("--relative={}", node), "--whole"};
}

Strings worker_command() { return {installed_path("libexec/taskutils/run-task-slurm"), "worker"}; }

Attempt srun_in_allocation(const Attempt& attempt, const std::string& orders_path) {
  const Resources& wanted = attempt.task.resources;
  Strings options = Strings{"--exact"} + limit_options(wanted);
  // Unless told otherwise, a step takes all the job's GPUs and memory. For a step, 0 sets no memory aside.
  if (wanted.gpu_count() == 0) options.emplace_back("--gres=none");
  if (wanted.mem.value_or(0) == 0) options.emplace_back("--mem=0");
  Attempt step = srun(attempt, options + shape_options(wanted) + attempt.task.slurm_args, orders_path, 0);
  step.task.cmd.words = without_the_allocations_shape() + step.task.cmd.words;
  return step;
}

Attempt srun_in_job(const Attempt& attempt, const std::string& orders_path, size_t index) {
  const Strings options = shape_options(attempt.task.resources) + sort_options(attempt.task.slurm_args).for_srun;
  Attempt step = srun(attempt, options, orders_path, index);
  step.task.env = {{"RUN_TASK_STEP_ATTEMPT", std::to_string(attempt.number)}};
  return step;
}

}  // namespace tu::run
