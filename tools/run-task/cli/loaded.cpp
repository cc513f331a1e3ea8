#include "cli/loaded.h"

#include "cli/modes.h"
#include "io/output.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu::run {

static std::shared_ptr<const TaskList> read_list(const Options& options) {
  const auto list = std::make_shared<TaskList>(options.task, options.list, options.most_cpus);
  std::string file = options.list.table;
  if (!options.list.each.empty()) {
    TextInput items(options.list.each.front());
    list->read_items(items);
    file = list->empty_list();
  }
  if (list->size() == 0 && !options.allow_empty) throw no_tasks(file);
  return list;
}

// Options end at the first word that is not one, so a stray word takes those after it for its arguments.
static void mention_unused_command(const Options& options) {
  const Strings& words = options.task.cmd.words;
  const std::string problem = sformat("every task has its own command, so none uses {}", quote(shell_words(words)));
  const auto option = std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
  if (options.command_follows_dashes) return cli::warn(problem);
  const std::string hint = sformat("to run only that task, say --only {}", shell_word(words[0]));
  if (option == words.end()) return cli::warn(problem + "; " + hint);
  throw usage_error(sformat("{}, and {} is not read as an option there; {}", problem, *option, hint));
}

static TaskGraph read_stream(const Options& options, const TaskGraph::Inspect& inspect) {
  TextInput input(options.graph);
  const std::string file = input.name();
  TaskGraph graph(std::move(input), {options.task, options.most_cpus}, inspect);
  if (graph.size() == 0 && !options.allow_empty) throw no_tasks(file);
  if (graph.size() > 0 && !options.task.cmd.empty() && !graph.uses_default_command()) mention_unused_command(options);
  return graph;
}

static TaskGraph graph_of_list(const Options& options, const TaskGraph::Inspect& inspect) {
  const auto list = read_list(options);
  return {list->size(), [list](Node number) { return list->task(number); }, inspect};
}

static TaskGraph read_graph(const Options& options, const TaskGraph::Inspect& inspect) {
  if (options.list.given()) return graph_of_list(options, inspect);
  if (!options.graph.empty()) return read_stream(options, inspect);
  return {1, [task = named_and_expanded(options.task)](Node /*only one*/) { return task; }, inspect};
}

KnownGraph load(const Options& options, const NeedsOf& needs_of) {
  const DirectoriesAtRest at_rest;
  std::vector<Estimate> estimates;
  TaskGraph graph = read_graph(options, [&](const Task& task) { estimates.push_back(estimate_of(task, needs_of)); });
  graph.refuse_clearing_log(options.log);
  Choice choice = choose(graph, options.patterns);
  choice.refuse_unmatched(graph);
  const auto defaults = options.graph.empty() ? std::nullopt : std::optional(options.task);
  return {std::move(estimates),
          std::move(graph),
          std::move(choice),
          {defaults, options.most_cpus, options.patterns, needs_of, options.log}};
}

KnownGraph load_one(const Options& options) {
  Task task = named_and_expanded(options.task);
  std::ranges::sort(task.deps);
  task.deps.erase(std::unique(task.deps.begin(), task.deps.end()), task.deps.end());
  std::erase(task.deps, task.name);
  const Node last = task.deps.size();
  const auto make_task = [task, last](Node number) { return number == last ? task : Task{.name = task.deps[number]}; };
  KnownGraph known{std::vector<Estimate>(last + 1), {last + 1, make_task, [](const Task&) {}}};
  known.choice.wanted.resize(last + 1);
  known.choice.redo.resize(last + 1);
  known.choice.wanted[last] = true;
  // A script may give the same --redo to all its commands.
  known.choice.redo[last] = std::ranges::any_of(options.patterns.redo, [&](const std::string& pattern) {
    return is_named_by(pattern, task.name) || !makers_of(known.graph.files(), pattern).empty();
  });
  return known;
}

void end_stream_in_failure(std::string_view problem) {
  const std::string line = failure_line(problem);
  [[maybe_unused]] const ssize_t written =
      isatty(STDOUT_FILENO) != 0 ? 0 : write(STDOUT_FILENO, line.data(), line.size());
}

void print_tasks(const Options& options) try {
  for (const std::string& option : options.unprinted)
    cli::warn(option + " is not printed; give it to the --graph that runs the tasks");

  std::string lines;
  if (options.list.given()) {
    const auto list = read_list(options);
    for (Node number = 0; number < list->size(); ++number) append_task(lines, list->task(number));
  } else {
    append_task(lines, named_and_expanded(options.task));
  }
  Output().put_directly(lines);
} catch (const std::exception& error) {
  end_stream_in_failure(error.what());
  throw;
}

}  // namespace tu::run
