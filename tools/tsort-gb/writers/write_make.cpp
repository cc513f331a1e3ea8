// A Makefile in which every node is a phony target that runs its task's command, or else $(CMD).
#include <algorithm>

#include "task/task_reader.h"
#include "text/text.h"
#include "writers/writers.h"

namespace tu::tsort {
namespace {

constexpr std::string_view kPreamble = R"(# Each target runs its task's command, or else CMD with its name in TASK:
#   make -j4 CMD='./step "$$TASK"'
CMD = printf '%s\n' "$$TASK"
export TASK = $@
define NEWLINE


endef
export NEWLINE
.SUFFIXES:
)";

// Make has no way to quote these, or changes the name, or takes it for a directive.
bool unwritable_in_make(std::string_view name) {
  const bool special = name.size() > 1 && name[0] == '.' &&
                       name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", 1) == std::string_view::npos;
  const std::string_view first = name.substr(0, name.find(' '));
  return special || name == kMakeGoal || name.find_first_of("%;=|*?[()\\") != std::string_view::npos ||
         std::any_of(name.begin(), name.end(), [](char c) { return (c & 0xE0) == 0; }) || name.starts_with('~') ||
         name.starts_with("./") || name.starts_with("-l") || name.starts_with("\xEF\xBB\xBF") || name.ends_with('&') ||
         name != trim(name) ||
         is_one_of(first,
                   {"define", "endef", "undefine", "export", "unexport", "override", "private", "include", "-include",
                    "sinclude", "load", "-load", "vpath", "ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"});
}

std::string target_of(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c == ' ' || c == '#' || c == ':') text += '\\';
    text.append(c == '$' ? 2 : 1, c);
  }
  return text;
}

std::string recipe_of(const Task& task) {
  const auto word = [](std::string_view text) {
    return replace_all(replace_all(shell_word(text), "$", "$$"), "\n", R"('"$$NEWLINE"')");
  };
  if (task.declares_files() && has_late_placeholder(task.cmd.text())) {
    throw data_error("only run-task can fill in {inputs}, {outputs} and {cpus}");
  }
  if (!task.subgraph.empty()) throw data_error("only run-task can run a subgraph");
  std::string recipe = task.cwd.empty() ? "" : sformat("cd -- {} && ", word(task.cwd));
  // Through env, a program's name is never read as make's @ or -, nor as a shell's keyword.
  recipe += "env --";
  for (const auto& [name, value] : task.env) recipe += " " + word(sformat("{}={}", name, value));
  for (const std::string& argument : task.wrapped(task.cmd).argv()) recipe += " " + word(argument);
  if (!task.stdin_path.empty()) recipe += " <" + word(task.stdin_path);
  if (!task.stdout_path.empty()) recipe += " >" + word(task.stdout_path);
  if (!task.stderr_path.empty())
    recipe += task.stderr_path == task.stdout_path ? " 2>&1" : " 2>" + word(task.stderr_path);
  return recipe;
}

}  // namespace

void write_make(const Document& document, Output& out) {
  const Graph& graph = document.graph;
  refuse_names(graph, unwritable_in_make, "as a target for make; try --to tasks");
  std::vector<std::string> recipes(graph.tasks.size());
  JsonParser parser;
  for (Node node = 0; node < recipes.size(); ++node) {
    try {
      const Task task = graph.tasks[node].json.empty() ? Task() : parse_task(parser.parse(graph.tasks[node].json));
      if (!task.cmd.empty()) recipes[node] = recipe_of(task);
    } catch (const Error& error) {
      throw error.at("the task " + quote(graph.names[node]));
    }
  }

  const Adjacency prerequisites = prerequisites_of(graph);
  out << kPreamble << sformat(".DEFAULT_GOAL := {0}\n.PHONY: {0}\n{0}:\n", kMakeGoal);
  for (const Node node : document.levels.nodes) {
    const std::string target = target_of(graph.names[node]);
    out << sformat("\n.PHONY: {0}\n{1}: {0}\n{0}:", target, kMakeGoal);
    for (const Node before : prerequisites[node]) out << ' ' << target_of(graph.names[before]);
    out << "\n\t@" << (node < recipes.size() && !recipes[node].empty() ? recipes[node] : "$(CMD)") << '\n';
  }
}

}  // namespace tu::tsort
