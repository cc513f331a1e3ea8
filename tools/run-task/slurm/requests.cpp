#include "slurm/requests.h"

#include <algorithm>

#include "process/helper.h"
#include "slurm/results.h"
#include "slurm/variables.h"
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

// `mem` is for each rank. Where Slurm chooses the nodes, memory can be asked for only by the CPU.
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

static Strings env_without(const Strings& variables) {
  Strings words{"env"};
  for (const std::string& name : variables) words.insert(words.end(), {"-u", name});
  return words;
}

static Strings runner_command(const std::string& role, const std::string& orders_path) {
  return {installed_path("libexec/taskutils/run-task-slurm"), role, orders_path};
}

static Attempt srun(const Attempt& attempt, const Strings& options, const std::string& orders_path, size_t index) {
  Strings words{"srun", "--quiet", "--export=ALL", "--input=none", "--kill-on-bad-exit=1"};
  words.push_back("--job-name=" + printable(kind_of(attempt.task)));
  words = words + options + runner_command("step", orders_path) + Strings{std::to_string(index)};
  return {.task = {.name = attempt.task.name, .cmd = {words}},
          .number = attempt.number,
          .passing = attempt.passing,
          .step_stem = stem_of(orders_path, index)};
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
  return env_without(variables_to_withhold(SlurmCall::step)) +
         Strings{"srun", "--immediate=2", "--job-name=run-task", "--input=none", "--exact", "--gres=none", "--mem=0"} +
         shape_options({}) + Strings{"true"};
}

// The step overlaps others, so as to start under `srun --pty`, and to let tasks with ranks start beside it.
static Strings worker_step(const std::vector<AllocatedNode>& nodes, size_t place, std::string_view gpu_option) {
  const AllocatedNode& node = nodes.at(place);
  Strings words{"srun",      "--quiet", "--export=ALL", "--job-name=run-task",
                "--overlap", "--whole", "--mem=0",      "--mpi=none"};
  words = words + Strings{"--nodes=1", "--ntasks=1"};
  // With --relative, Slurm 24.11 may look for a step's GPUs on another node, and make it wait.
  words.push_back(node.name.empty() ? sformat("--relative={}", place) : "--nodelist=" + node.name);
  // A site may bind each task to one core unless it asks for more. But asking overrides --whole, and where the nodes
  // differ, Slurm 22.05 then gives too few.
  if (std::ranges::count(nodes, node.cpus, &AllocatedNode::cpus) == std::ssize(nodes))
    words.push_back(sformat("--cpus-per-task={}", node.cpus));
  // Without this the step would inherit the job's request, which may be for all its nodes or for one of its tasks.
  if (!node.name.empty()) words.push_back(node.gpus > 0 ? sformat("{}{}", gpu_option, node.gpus) : "--gres=none");
  return env_without(variables_to_withhold(SlurmCall::worker)) + words;
}

// Where the nodes have different numbers of GPUs, Slurm 22.05 refuses --gres for the node with the most, and 24.11
// never grants --gpus for the others. So a step that does nothing finds out which option works.
std::vector<Strings> worker_steps(const std::vector<AllocatedNode>& nodes) {
  std::string_view gpu_option = "--gres=gpu:";
  const auto [fewest, most] = std::ranges::minmax_element(nodes, {}, &AllocatedNode::gpus);
  if (!nodes.empty() && fewest->gpus != most->gpus) {
    const Strings trial = worker_step(nodes, most - nodes.begin(), gpu_option) + Strings{"--immediate=2", "true"};
    if (mentions(capture({.argv = trial}).err, {"Invalid generic resource"})) gpu_option = "--gpus=";
  }
  std::vector<Strings> steps(nodes.size());
  for (size_t place = 0; place < nodes.size(); ++place) steps[place] = worker_step(nodes, place, gpu_option);
  return steps;
}

Strings worker_command() { return {installed_path("libexec/taskutils/run-task-slurm"), "worker"}; }

Attempt srun_in_allocation(const Attempt& attempt, const std::string& orders_path) {
  const Resources& wanted = attempt.task.resources;
  Strings options = Strings{"--exact"} + limit_options(wanted);
  // Unless told otherwise, a step takes all the job's GPUs and memory. For a step, 0 sets no memory aside.
  if (wanted.gpu_count() == 0) options.emplace_back("--gres=none");
  if (wanted.mem.value_or(0) == 0) options.emplace_back("--mem=0");
  Attempt step = srun(attempt, options + shape_options(wanted) + attempt.task.slurm_args, orders_path, 0);
  step.task.cmd.words = env_without(variables_to_withhold(SlurmCall::step)) + step.task.cmd.words;
  return step;
}

Attempt srun_in_job(const Attempt& attempt, const std::string& orders_path, size_t index) {
  // Above a site's MaxMemPerCPU, Slurm gives a job its memory by adding CPUs, and the step must take those too.
  Resources given = attempt.task.resources;
  const int64_t cpus = std::min<int64_t>(env_integer("SLURM_CPUS_PER_TASK").value_or(1), INT32_MAX);
  given.cpus = std::max(given.cpus.value_or(1), static_cast<int>(cpus));
  Attempt step =
      srun(attempt, shape_options(given) + sort_options(attempt.task.slurm_args).for_srun, orders_path, index);
  // This variable still has the number that was asked for, and srun refuses the contradiction.
  step.task.cmd.words = env_without({"SLURM_TRES_PER_TASK"}) + step.task.cmd.words;
  step.task.env = {{"RUN_TASK_STEP_ATTEMPT", std::to_string(attempt.number)}};
  return step;
}

}  // namespace tu::run
