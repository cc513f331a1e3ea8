#include "cli/options.h"

#include <sys/stat.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/deadline.h"
#include "cli/habits.h"
#include "fingerprint/log_places.h"
#include "host/identity.h"
#include "model/requests.h"
#include "model/result_pattern.h"
#include "model/shell_script.h"
#include "resources/binding.h"
#include "resources/lease.h"
#include "slurm/requests.h"
#include "sys/environment.h"
#include "sys/paths.h"
#include "task/task_options.h"
#include "task/task_paths.h"

namespace tu::run {

namespace {

// The options as they were given, before the mode has been worked out of them.
struct Given : Options {
  bool print_tasks = false;
  bool make = false;
  bool map = false;
  bool slurm = false;
  bool workers = false;
  bool cancel = false;
  bool status = false;
  std::string script;

  bool has_log() const { return !log.empty() && log != "-"; }
  bool has_graph() const { return !graph.empty() || list.given() || !task.subgraph.empty(); }
  bool needs_driver() const { return has_graph() || map || cancel || status || print_tasks; }
};

}  // namespace

static void declare_description(cli::Command& command, Given& options) {
  Task& task = options.task;
  command.section("The record");
  command.text("--log", "FILE", options.log, "append records here; DIR/ for many files, - for stdout");
  command.text("--name", "NAME", task.name, "name the task; {} stands for the name");
  command.text("--kind", "NAME", task.kind, "put it in a group of like tasks, for profile");
  command.texts("--dep", "NAME", task.deps, "it comes after the task called NAME");
  declare_features(command, task);
  command.option("--result", "KEY=REGEX", "record the group of the last match in its output",
                 [&task](const std::string& text) {
                   auto [key, pattern] = key_and_value(text);
                   if (lookup(task.result_patterns, key) != nullptr)
                     throw usage_error(quote(key) + " has a pattern already; join the two with |");
                   result_pattern(pattern);
                   task.result_patterns.emplace_back(std::move(key), std::move(pattern));
                 });
}

// A value with a placeholder is read when each task of the list is made.
static void declare_request(cli::Command& command, Given& options, const std::string& name,
                            const std::string& value_name, const std::string& help) {
  command.option(name, value_name, help, [&options, name](const std::string& value) {
    std::erase_if(options.list.requests, [&name](const auto& request) { return request.first == name; });
    if (mentions(value, {"{"})) {
      options.list.requests.emplace_back(name, value);
    } else {
      set_request(options.task.resources, name, value);
    }
  });
}

static void declare_resources(cli::Command& command, Given& options) {
  Settings& settings = options.settings;
  command.section("Resources and limits");
  declare_request(command, options, "--cpus", "N", "lease N free CPUs, and bind to them");
  declare_request(command, options, "--gpus", "N", "lease N free GPUs, and bind to them");
  declare_request(command, options, "--gpu-mem", "SIZE", "lease only this much of a GPU, and share it");
  command.duration("--lease-timeout", settings.lease_timeout, Bare::allowed,
                   "fail if no CPUs or GPUs come free within TIME");
  command.option("--cpu-list", "LIST", "bind to these CPUs, with no lease", [&settings](const std::string& text) {
    std::vector<int>& cpus = settings.cpu_list;
    cpus.clear();
    for (const Range range : parse_ranges(text, 1'000'000)) {
      for (int64_t cpu = range.first; cpu <= range.last; ++cpu) cpus.push_back(static_cast<int>(cpu));
    }
    std::sort(cpus.begin(), cpus.end());
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  });
  command.option("--gpu-list", "LIST", "bind to these GPUs, with no lease", [&settings](const std::string& text) {
    Strings& names = settings.gpu_list.emplace();
    for (const std::string_view name : text.empty() ? std::vector<std::string_view>() : split(text, ',')) {
      if (trim(name).empty() || std::ranges::count(names, trim(name)) > 0)
        throw usage_error(quote(text) + " is not a list of distinct GPUs");
      names.emplace_back(trim(name));
    }
  });
}

static void declare_limits(cli::Command& command, Given& options) {
  Settings& settings = options.settings;
  declare_request(command, options, "--mem", "SIZE", "the memory that a task is expected to need");
  declare_request(command, options, "--time", "TIME", "the time that a task is expected to take");
  declare_request(command, options, "--mem-limit", "SIZE", "end a task that uses more memory than this");
  declare_request(command, options, "--timeout", "TIME", "end a task that takes longer than this");
  command.duration("--kill-after", settings.kill_after, Bare::allowed, "the wait between SIGTERM and SIGKILL (10s)");
  command.duration("--linger", settings.linger, Bare::allowed, "the wait for idle processes that a task leaves (5s)");
  command.integer("--retries", options.task.retries, 0, kMostRetries, "try again up to N times after a failure");
  command.option("--retry-grow", "N", "multiply a limit that was hit by N for the retry (2)",
                 [&settings](const std::string& text) {
                   settings.retry_grow = parse_number(text);
                   if (settings.retry_grow < 1) throw usage_error("the factor must be at least 1");
                 });
}

// Splits the option's value into words, as a shell would.
static cli::Command::Handler into_words(Strings& words) {
  return [&words](const std::string& text) {
    words = split_words(text);
    if (words.empty()) throw usage_error("the value is empty");
  };
}

static cli::Command::Handler into_paths(Strings& paths) {
  return [&paths](const std::string& path) {
    if (path.empty()) throw usage_error("the value is empty");
    paths.push_back(path);
  };
}

static cli::Command::Handler into_only_value(std::string& target, const std::string& advice = "") {
  return [&target, advice](const std::string& value) {
    if (value.empty()) throw usage_error("the value is empty");
    if (!std::exchange(target, value).empty()) throw usage_error("it can be given only once" + advice);
  };
}

static void declare_surroundings(cli::Command& command, Given& options) {
  Task& task = options.task;
  command.section("Surroundings");
  command.text("--stdin", "FILE", task.stdin_path, "read from FILE");
  command.text("--stdout", "FILE", task.stdout_path, "write its output to FILE");
  command.text("--stderr", "FILE", task.stderr_path, "write its errors to FILE");
  command.option("--env", "K=V", "set a variable", into_map(task.env));
  command.text("--cwd", "DIR", task.cwd, "run in DIR");
  command.option("-c", "SCRIPT", "the command is SCRIPT, for bash -eo pipefail", into_only_value(options.script));
  command.option("--shell", "WORDS", "run the script with this shell", into_words(task.shell));
  command.option("--wrap", "WORDS", "put WORDS before every command", into_words(task.wrap));
  command.texts("--stage", "FILE", task.stage, "use a copy in the shared-memory cache");
  command.flag("--compss", options.settings.compss, "also set PyCOMPSs' variables");
  command.flag("-v,--verbose", options.settings.verbose, "say when each phase begins and ends");
}

static void declare_files(cli::Command& command, Given& options) {
  Task& task = options.task;
  command.section("Files, and what runs again");
  command.option("--input", "FILE", "it reads FILE, which is one of {inputs}", into_paths(task.inputs));
  command.option("--output", "FILE", "it makes FILE, which is one of {outputs}", into_paths(task.outputs));
  command.option("--temp", "FILE", "an output to delete once it has been read", into_paths(task.temp));
  command.option("--keep", "FILE", "an output that is never cleared, such as a checkpoint", into_paths(task.keep));
  command.option("--subgraph", "FILE", "an output with further tasks, which join the run",
                 into_only_value(task.subgraph));
  command.flag("--observe", task.observe, "watch which files it really uses, and count those too");
  command.flag("--delete-on-error", options.settings.delete_on_error, "remove the outputs of an attempt that fails");
  command.flag("--resume", options.resume, "leave out the tasks that are up to date");
  command.flag("--touch", options.touch, "run nothing, but accept the results as they are");
  command.flag("--clean", options.clean, "remove the files that no task makes any more");
  command.size("--hash-limit", options.settings.hash_limit, Bare::allowed,
               "compare larger files by size, time and a sample (1G)");
  command.texts("--only", "GLOB", options.patterns.only, "take just these tasks or outputs, and what they need");
  command.texts("--skip", "GLOB", options.patterns.skip, "leave out these tasks, and what needs them");
  command.texts("--redo", "GLOB", options.patterns.redo, "run these tasks again, even if up to date");
  command.flag("--dry-run", options.dry_run, "print the commands that would run");
  command.flag("--print-tasks", options.print_tasks, "print the tasks as a stream for --graph");
}

static void declare_many(cli::Command& command, Given& options) {
  command.section("Many tasks");
  command.flag("-0,--null", options.list.null_ended, "the items of --each end in NUL");
  command.option("--each", "FILE", "a task for each line of FILE, as {}; or {1}, {2}...",
                 into_paths(options.list.each));
  command.integer("-n,--batch", options.list.batch, 1, kMostListTasks, "give each task up to N items");
  command.texts("--vary", "KEY=A,B,1..5", options.list.vary, "a task for each value, as {KEY}");
  command.option("--table", "FILE", "a task for each row of a CSV or TSV, as {HEADING}",
                 into_only_value(options.list.table, "; --vary multiplies a list"));
  command.option("--group-by", "KEY,...", "a task for all the rows that agree in these columns",
                 [&options](const std::string& keys) {
                   for (const std::string_view key : split(keys, ',')) options.list.group_by.emplace_back(trim(key));
                 });
  command.text("--graph", "FILE", options.graph, "run a task stream; COMMAND and options are defaults");
  command.flag("--map", options.map, "run COMMAND on each buffer of stdin");
  command.flag("--make", options.make, "COMMAND is make; record each of its recipes");
  command.option("-j,--jobs", "N", "tasks at once (default: the allowed CPUs)", [&options](const std::string& text) {
    constexpr int kMostSlots = 100'000;
    if (text == "0" || text.ends_with('%'))
      throw usage_error(
          sformat("{} is no count of tasks; write one such as -j 8, or leave it out for one task a CPU", quote(text)));
    options.slots = static_cast<int>(parse_integer(text, 1, kMostSlots));
  });
  command.size("--mem-total", options.mem_total, Bare::refused, "the memory that running tasks may need in all");
  command.option("--on-failure", "stop|skip|ignore|kill", "what follows when a task fails",
                 [&options](const std::string& word) { options.task.on_failure = parse_on_failure(word); });
  command.flag("--keep-order", options.keep_order, "write the tasks' output in the tasks' order");
  command.flag("--line-buffer", options.line_buffer, "pass output on line by line, and not task by task");
  command.flag("--tag", options.settings.tag, "put the task's name before each line of output");
  command.flag("--allow-empty", options.allow_empty, "accept a stream or a list with no tasks");
  command.flag("--slurm", options.slurm, "run the tasks as Slurm jobs, or in a job as steps");
  command.texts("--slurm-arg", "OPTION", options.task.slurm_args, "pass OPTION to sbatch or srun");
  command.flag("--wait", options.wait, "stay until the submitted jobs have ended");
  command.flag("--workers", options.workers, "in an allocation, start one step on each node");
  command.option("--deadline", "WHEN", "end in good order by then: a time, a duration or slurm",
                 [&options](const std::string& text) { options.settings.deadline = parse_deadline(text); });
  command.flag("--status", options.status, "show the tasks of --log, or else this node's leases");
  command.flag("--json", options.json, "give the status as JSON");
  command.flag("--cancel", options.cancel, "end the run on --log, or its tasks called --name GLOB");
}

static void check_combination(const cli::Command& command, const Given& options) {
  const auto refuse = [&command](bool applies, std::initializer_list<const char*> names, std::string_view why) {
    for (const char* name : names) {
      if (applies && command.given(name)) throw usage_error(sformat("{} {}", name, why));
    }
  };
  const bool has_graph = options.has_graph();
  refuse(!options.needs_driver(), {"--jobs", "--mem-total", "--on-failure"},
         "goes with --graph, a list or --map; --each - makes a task of each line of stdin");
  refuse(!options.needs_driver(), {"--tag", "--line-buffer"}, "goes with --graph or a list");
  refuse(!options.needs_driver(), {"--keep-order"},
         "goes with --graph or a list; --each - makes a task of each line of stdin");
  refuse(options.clean, {"--touch", "--only", "--skip", "--redo", "--print-tasks", "--status", "--cancel"},
         "does not go with --clean");
  refuse(!options.graph.empty() || options.map || options.make, {"--subgraph"},
         "describes one task or a list; in a stream it is the key subgraph");
  refuse(!has_graph, {"--clean", "--allow-empty", "--only", "--skip", "--keep-order"}, "goes with --graph or a list");
  refuse(!has_graph && !options.cancel, {"--slurm"}, "goes with --graph or a list");
  refuse(options.task.resources.gpus == 0, {"--gpu-mem"}, "does not go with --gpus 0");
  refuse(!options.status, {"--json"}, "goes with --status");
  refuse(options.status, {"--cancel", "--graph", "--each", "--vary", "--table", "--map", "--make", "--name"},
         "does not go with --status");
  refuse(!options.slurm, {"--workers"}, "goes with --slurm");
  refuse(options.list.table.empty(), {"--group-by"}, "goes with --table");
  for (const auto& [name, value] : options.list.requests)
    refuse(!options.list.given(), {name.c_str()}, "takes a placeholder only with --each, --table or --vary");
  refuse(options.list.each.empty(), {"--null", "--batch"}, "goes with --each; --each - takes the items from stdin");
  refuse(options.list.each.size() > 1 || !options.list.group_by.empty(), {"--batch"},
         "goes with one --each, and no --group-by");
  refuse(!options.resume && !options.touch, {"--redo"}, "goes with --resume");
  refuse(!options.slurm && !options.print_tasks, {"--slurm-arg", "--wait"}, "goes with --slurm");
  refuse(options.slurm, {"--cpu-list", "--gpu-list", "--mem-total"}, "does not go with --slurm");
  refuse(!options.graph.empty(), {"--name", "--dep", "--make", "--map", "--each", "--vary", "--table", "--print-tasks"},
         "does not go with --graph");
  refuse(options.list.given(), {"--make", "--map"}, "does not go with a list");
  refuse(has_graph && !options.print_tasks, {"--dep"},
         options.list.given() ? "in a list goes with --print-tasks" : "with --subgraph goes with --print-tasks");
  refuse(options.print_tasks, {"--only", "--skip", "--touch", "--dry-run"}, "does not go with --print-tasks");
  refuse(options.map, {"--make", "--stdin", "--stdout", "--tag", "--line-buffer"}, "does not go with --map");
  refuse(options.make, {"--name", "--dep", "--stdin", "--stdout", "--stderr", "--output", "--keep", "--shell", "-c"},
         "does not go with --make");
  refuse(options.map || options.make, {"--resume", "--touch", "--dry-run", "--print-tasks", "--temp"},
         options.map ? "does not go with --map" : "does not go with --make");
  refuse(std::ranges::count(options.list.each + Strings{options.list.table}, "-") > 1, {"--each"},
         "cannot read stdin, since another list does");
}

static Strings what_no_task_carries(const cli::Command& command) {
  Strings given;
  for (const char* name :
       {"--delete-on-error", "--cpu-list", "--gpu-list", "--kill-after", "--linger", "--compss", "--retry-grow",
        "--lease-timeout", "--hash-limit", "--tag", "--line-buffer", "--keep-order", "--jobs", "--deadline"}) {
    if (command.given(name)) given.emplace_back(name);
  }
  return given;
}

static void check_needs(const Given& options) {
  const std::string resumes = options.resume ? "--resume" : options.touch ? "--touch" : options.clean ? "--clean" : "";
  if (options.cancel && !options.has_log()) throw usage_error("--cancel needs the run's --log");
  if (options.map && options.log == "-")
    throw usage_error("with --map, stdout carries the buffers; give the log a file");
  if (options.graph.empty() && !options.cancel && !options.status && options.task.cmd.empty() && options.script.empty())
    throw usage_error(options.list.each.empty() ? "no command given (see run-task --help)"
                                                : "no command given; -c {} runs each line as a command");
  if (!resumes.empty() && !options.has_log()) throw usage_error(resumes + " needs --log FILE");
  if (!resumes.empty() && !options.needs_driver() && options.task.name.empty())
    throw usage_error(resumes + " with one command needs --name, by which to find its records");
  if (!options.script.empty() && !options.task.cmd.empty())
    throw usage_error(sformat("-c gives the whole command, so {} has no place; put it in the script",
                              quote(options.task.cmd.words[0])));
  const std::string& errors = options.task.stderr_path;
  if (options.map && !errors.empty() && !is_device_path(errors) && !mentions(errors, {"{}", "{#}"}))
    throw usage_error(quote(errors) + " would be written by every task; put {} in its name");
  listed_binding(options.settings);
}

static Mode mode_of(const Given& options) {
  if (options.print_tasks) return Mode::print_tasks;
  if (options.status) return Mode::status;
  if (options.cancel) return Mode::cancel;
  if (options.map) return Mode::map;
  if (options.has_graph()) return Mode::graph;
  return options.make ? Mode::make : Mode::command;
}

static Place place_of(const Given& options) {
  if (!options.slurm || options.mode != Mode::graph || options.touch || options.clean) return Place::here;
  if (inside_allocation()) return options.workers ? Place::workers : Place::steps;
  if (options.workers) throw usage_error("--workers needs an allocation; run this under sbatch or salloc");
  if (!options.has_log()) throw usage_error("outside an allocation, --slurm needs --log FILE or --log DIR/");
  if (options.keep_order) throw usage_error("--keep-order cannot order jobs, whose output Slurm keeps in files");
  if (options.settings.deadline && !options.dry_run)
    throw usage_error("--deadline is for a run that stays with its tasks, and not for jobs");
  return Place::jobs;
}

static void complete_task(const cli::Command& command, Given& options) {
  Task& task = options.task;
  task.resources.drop_zero_limits();
  if (!options.script.empty()) task.cmd.words = {options.script};
  task.cmd.is_script = !options.script.empty() || (!task.shell.empty() && task.cmd.words.size() == 1);
  if (options.place == Place::here && !options.print_tasks && (options.has_graph() || task.resources.cpus))
    options.most_cpus = static_cast<int>(cpu_pool(options.settings).size());
  // Only a list fills in {cpus} for a task that declares no files.
  if (options.graph.empty() && options.list.requests.empty() && (task.declares_files() || options.list.given()))
    fit_cpus(task, options.most_cpus);
  if (options.list.given() && !options.print_tasks && !command.given("--on-failure")) task.on_failure = OnFailure::skip;
  // Recipes run in many directories, and make itself decides what runs again.
  for (const std::string& path : options.make ? std::exchange(task.inputs, {}) : Strings())
    add_input_size(path, task.numerics);
}

static bool can_be_read_again(const std::string& log) {
  struct stat info {};
  if (log.empty() || log == "-" || is_device_path(log)) return false;
  return stat(log.c_str(), &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode);
}

static void complete_settings(Given& options) {
  Settings& settings = options.settings;
  settings.run = run_id();
  settings.parent = parent_id();
  settings.process_group = own_process_group();
  if (options.dry_run || options.touch) settings.deadline.reset();
  settings.in_graph = has_many_tasks(options.mode);
  if (options.log.empty() && options.mode == Mode::graph) options.log = options.graph.empty() ? "/dev/null" : "-";
  if (options.log.empty() && options.mode == Mode::map) options.log = "/dev/null";
  settings.stdout_to_stderr = options.mode == Mode::graph && options.log == "-";
  if (options.log.empty() || options.log == "/dev/null") settings.hash_limit = 0;

  const std::string log = can_be_read_again(options.log) ? absolute_path(options.log) : "";
  if (options.resume && log.empty())
    throw usage_error("--resume needs a log that it can read again: a file or a directory");
  if (!options.dry_run && !options.touch && !options.clean) settings.watched_log = log;
  // A map and a make cannot be resumed.
  if (options.mode == Mode::command || options.mode == Mode::graph) settings.kept_log = log;
  if (settings.kept_log.empty()) {
    settings.began = since_epoch();
    return;
  }
  settings.directory = directory_from_log(options.log);
  settings.notes_named_files =
      options.mode == Mode::graph || options.resume || options.task.has_files() || options.task.observe;
  if (options.resume || !options.patterns.empty()) settings.is_partial = true;
  if (options.mode == Mode::command && options.task.has_files()) settings.ranks_began = start_of_the_ranks();
}

std::optional<Options> parse_options(int argc, char** argv) {
  Given options;
  cli::Command command("run-task",
                       "Example: run-task --gpus 1 --log run.jsonl -- python train.py\n"
                       "         ls *.fq | run-task --each - -j4 --log run.jsonl --resume -- gzip -kf\n\n"
                       "Run a command, a list or a graph on CPUs and GPUs, and record what each used.");
  Strings& words = options.task.cmd.words;
  command.operands("[--] COMMAND...", words, true);
  command.advise_with(advice_for_option);
  declare_description(command, options);
  declare_resources(command, options);
  declare_limits(command, options);
  declare_surroundings(command, options);
  declare_files(command, options);
  declare_many(command, options);
  if (!command.parse(argc, argv)) return std::nullopt;

  if (options.log.empty() && !options.status) options.log = env_or("RUN_TASK_LOG");
  options.command_follows_dashes = words.empty() || std::string_view(argv[argc - 1 - std::ssize(words)]) == "--";
  if (!options.make) refuse_colons(words);
  check_combination(command, options);
  check_needs(options);
  options.mode = mode_of(options);
  options.place = place_of(options);
  options.resume = (options.resume || options.touch || options.clean) && !options.print_tasks;
  if (options.print_tasks) options.unprinted = what_no_task_carries(command);
  complete_task(command, options);
  refuse_habits(options);
  complete_settings(options);
  return std::move(static_cast<Options&>(options));
}

Mode mode_mentioned(int argc, char** argv) {
  Mode mode = Mode::command;
  for (int i = 1; i < argc && std::string_view(argv[i]) != "--"; ++i) {
    const std::string_view name = split(argv[i], '=').front();
    if (name == "--print-tasks") return Mode::print_tasks;
    if (is_one_of(name, {"--graph", "--map", "--cancel", "--status", "--each", "--vary", "--table", "--subgraph"}))
      mode = Mode::graph;
  }
  return mode;
}

}  // namespace tu::run
