#include "options.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/command.h"
#include "site.h"
#include "supervisor/binding.h"
#include "task/task_options.h"

namespace tu::run {
namespace {

void declare_description(cli::Command& command, Options& options) {
  Task& task = options.task;
  command.section("The record");
  command.text("--log", "FILE", options.log, "append records here; DIR/ for a file per writer, - for stdout");
  command.text("--name", "NAME", task.name, "the task's name, which {} stands for");
  command.text("--kind", "KIND", task.kind, "groups tasks that do the same job");
  command.texts("--dep", "NAME", task.deps, "a task that this one followed");
  declare_features(command, task);
}

void declare_resources(cli::Command& command, Options& options) {
  Settings& settings = options.settings;
  command.section("Resources");
  Resources& wanted = options.task.resources;
  command.integer("--cpus", wanted.cpus, 1, kMostCpus, "lease N free CPUs and bind to them");
  command.integer("--gpus", wanted.gpus, 0, kMostGpus, "lease N free GPUs and show it only those");
  command.duration("--lease-timeout", settings.lease_timeout, Bare::allowed, "fail if they cannot be had within TIME");
  command.option("--cpu-list", "LIST", "bind to these CPUs, with no lease", [&settings](const std::string& text) {
    std::vector<int>& cpus = settings.cpu_list;
    cpus.clear();
    for (const Range range : parse_ranges(text, 1'000'000)) {
      for (int64_t cpu = range.first; cpu <= range.last; ++cpu) cpus.push_back(static_cast<int>(cpu));
    }
    std::sort(cpus.begin(), cpus.end());
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  });
  command.option("--gpu-list", "LIST", "show it only these GPUs, with no lease", [&settings](const std::string& text) {
    Strings& names = settings.gpu_list.emplace();
    for (const std::string_view name : text.empty() ? std::vector<std::string_view>() : split(text, ',')) {
      if (trim(name).empty() || std::ranges::count(names, trim(name)) > 0)
        throw usage_error(quote(text) + " is not a list of distinct GPUs");
      names.emplace_back(trim(name));
    }
  });
}

void declare_limits(cli::Command& command, Options& options) {
  Resources& wanted = options.task.resources;
  Settings& settings = options.settings;
  command.section("Expectations and limits");
  command.size("--mem", wanted.mem, Bare::refused, "the memory it is expected to need");
  command.duration("--time", wanted.time, Bare::refused, "the time it is expected to take");
  command.size("--mem-limit", wanted.mem_limit, Bare::refused, "end its whole tree above this");
  command.duration("--timeout", wanted.timeout, Bare::allowed, "end its whole tree after this");
  command.duration("--kill-after", settings.kill_after, Bare::allowed, "from TERM to KILL (default: 10s)");
  command.integer("--retries", options.task.retries, 0, kMostRetries, "further attempts after a failure");
  command.option("--retry-grow", "FACTOR", "raise a limit that ended an attempt (default: 2)",
                 [&settings](const std::string& text) {
                   settings.retry_grow = parse_number(text);
                   if (settings.retry_grow < 1) throw usage_error("the factor must be at least 1");
                 });
}

void declare_surroundings(cli::Command& command, Options& options) {
  Task& task = options.task;
  command.section("Surroundings");
  command.text("--stdin", "FILE", task.stdin_path, "read from FILE");
  command.text("--stdout", "FILE", task.stdout_path, "write to FILE");
  command.text("--stderr", "FILE", task.stderr_path, "write errors to FILE");
  command.option("--env", "K=V", "set a variable", into_map(task.env));
  command.text("--cwd", "DIR", task.cwd, "run in DIR");
  command.texts("--stage", "FILE", task.stage, "use a copy in the shared-memory cache");
  command.flag("--compss", options.settings.compss, "also set PyCOMPSs' variables");
  command.flag("-v,--verbose", options.settings.verbose, "say when each phase begins and ends");
}

void declare_many(cli::Command& command, Options& options) {
  command.section("Many tasks");
  command.text("--graph", "FILE", options.graph, "run a task stream; COMMAND and options are defaults");
  command.flag("--map", options.map, "run COMMAND on each buffer of stdin");
  command.flag("--make", options.make, "COMMAND is GNU make: record each recipe");
  command.integer("-j,--jobs", options.slots, 1, 100'000, "tasks at once (default: the allowed CPUs)");
  command.size("--mem-total", options.mem_total, Bare::refused, "the memory to pack tasks into");
  command.option("--on-failure", "stop|skip|ignore", "start nothing new (default), skip dependants, or run them",
                 [&options](const std::string& word) { options.task.on_failure = parse_on_failure(word); });
  command.flag("--resume", options.resume, "leave out what the log shows to be done");
  command.texts("--redo", "NAME", options.redo, "with --resume, run NAME and all after it again");
  command.flag("--dry-run", options.dry_run, "print the plan and run nothing");
  command.flag("--allow-empty", options.allow_empty, "accept a stream with no tasks");
  command.section("Slurm");
  command.flag("--slurm", options.slurm, "run the graph as steps, or outside a job as jobs");
  command.texts("--slurm-arg", "OPTION", options.task.slurm_args, "pass OPTION to sbatch or srun");
  command.flag("--wait", options.wait, "follow the jobs to their end");
  command.flag("--cancel", options.cancel, "cancel the jobs submitted for --log");
}

void check(const cli::Command& command, const Options& options) {
  const auto refuse = [&command](bool applies, std::initializer_list<const char*> names, std::string_view why) {
    for (const char* name : names) {
      if (applies && command.given(name)) throw usage_error(sformat("{} {}", name, why));
    }
  };
  refuse(!options.needs_driver(), {"--jobs", "--mem-total", "--on-failure"}, "goes with --graph or --map");
  refuse(options.graph.empty(), {"--resume", "--dry-run", "--allow-empty"}, "goes with --graph");
  refuse(options.graph.empty() && !options.cancel, {"--slurm"}, "goes with --graph");
  refuse(!options.resume, {"--redo"}, "goes with --resume");
  refuse(!options.slurm, {"--slurm-arg", "--wait"}, "goes with --slurm");
  refuse(options.slurm, {"--cpu-list", "--gpu-list", "--mem-total"}, "does not go with --slurm");
  if (options.cancel && (options.log.empty() || options.log == "-"))
    throw usage_error("--cancel needs the run's --log");
  refuse(!options.graph.empty(), {"--name", "--dep", "--make", "--map"}, "does not go with --graph");
  refuse(options.map, {"--make", "--stdin", "--stdout"}, "does not go with --map");
  if (options.map && options.log == "-")
    throw usage_error("with --map, stdout carries the buffers; give the log a file");
  refuse(options.make, {"--name", "--dep", "--stdin", "--stdout", "--stderr"}, "does not go with --make");
  if (options.resume && (options.log.empty() || options.log == "-")) throw usage_error("--resume needs --log FILE");
  if (options.graph.empty() && !options.cancel && options.task.cmd.empty())
    throw usage_error("no command given (see run-task --help)");
  listed_binding(options.settings);
}

// For when parsing fails: whether an option before the command asks for many tasks.
bool mentions_many_tasks(int argc, char** argv) {
  for (int i = 1; i < argc && std::string_view(argv[i]) != "--"; ++i) {
    if (is_one_of(split(argv[i], '=').front(), {"--graph", "--map", "--cancel"})) return true;
  }
  return false;
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv, bool& many_tasks) {
  many_tasks = mentions_many_tasks(argc, argv);
  Options options;
  cli::Command command("run-task",
                       "Example: run-task --gpus 1 --log run.jsonl -- python train.py\n"
                       "         run-task --graph tasks.jsonl -j4 --log run.jsonl --resume\n\n"
                       "Run a command or a graph of tasks on CPUs and GPUs, and record what each used.");
  command.trailing_command("[--] COMMAND...", options.task.cmd.words);
  declare_description(command, options);
  declare_resources(command, options);
  declare_limits(command, options);
  declare_surroundings(command, options);
  declare_many(command, options);
  if (!command.parse(argc, argv)) return std::nullopt;
  many_tasks = options.needs_driver();
  if (options.log.empty()) options.log = env_or("RUN_TASK_LOG");
  check(command, options);

  Settings& settings = options.settings;
  settings.run = run_id();
  settings.parent = parent_id();
  settings.process_group = own_process_group();
  options.task.resources.drop_zero_limits();
  return options;
}

}  // namespace tu::run
