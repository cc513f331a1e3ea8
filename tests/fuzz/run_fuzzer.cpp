#include "cli/options.h"
#include "fuzzer.h"
#include "gpu/driver.h"
#include "lists/table.h"
#include "lists/task_text.h"
#include "make/recipes.h"
#include "model/expand.h"
#include "model/mentions.h"
#include "model/shell_script.h"
#include "probe/probe.h"
#include "slurm/client.h"
#include "slurm/requests.h"
#include "slurm/results.h"
#include "supervisor/result_finder.h"
#include "task/kind.h"
#include "task/task_paths.h"
#include "text/text.h"

namespace tu::run {
namespace {

Strings lines_of(const std::string& bytes) {
  const auto lines = split(bytes, '\n');
  return {lines.begin(), lines.end()};
}

void fuzz_commands(const std::string& bytes) {
  const Strings words = lines_of(bytes);
  default_kind({words});
  default_kind({{bytes}, true});
  // What needs no shell means the same once it has been quoted for one.
  const Strings plain = plain_command(bytes);
  const Strings again = plain_command(shell_words(plain));
  require(again.empty() || again == plain);
  matches_pattern(words.front(), words.back());
  split_words(bytes);
  for (const CommandLine& command : {CommandLine{{words.front()}, true}, CommandLine{words}}) {
    Task task{.name = words.back(), .cmd = command, .stdout_path = words.front()};
    expand_defaults(task, Task(task));
    for (const std::string& word : words) task.inputs.push_back(escape_wildcards(word));
    task.outputs = {words.back()};
    Files inputs;
    for (const std::string& word : words) inputs.emplace_back("", word);
    final_command(task, inputs, {}, 1);
    words_mentioned(task);
    variables_mentioned(task);
  }
}

// What other programs tell us.
void fuzz_answers(const std::string& bytes) {
  parse_nvidia_list(bytes);
  ending_in_messages(bytes);
  classify_refusal(bytes);
  parse_cpus_per_node(bytes);
  read_events(input_of(bytes));
  ResultFinder finder(StringMap{{"loss", R"(loss[=:]\s*(\S+))"}, {"count", "^([0-9]*)"}});
  for (size_t at = 0; at < bytes.size(); at += 50) finder.take(at % 3 / 2, std::string_view(bytes).substr(at, 50));
  for (const auto& [key, finding] : finder.final_results()) JsonParser().parse(finding.json);
}

void fuzz_options(const std::string& bytes) {
  Strings words = lines_of("run-task\n" + bytes);
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());

  if (const auto options = parse_options(static_cast<int>(argv.size()), argv.data())) job_options(options->task);
}

// The first line is the command; the rest is the table, and then the items.
void fuzz_lists(const std::string& bytes) {
  const std::string command = lines_of(bytes).front();
  const std::string rest = bytes.substr(command.size());
  TaskList list({.cmd = {{command}, true}}, {.each = {"-"}});
  TextInput items = input_of(rest);
  list.read_items(items);
  for (Node task = 0; task < list.size(); ++task) list.task(task);
  read_table(input_of(rest), braces_in({command}), {}, 1000);
}

}  // namespace
}  // namespace tu::run

void tu::fuzz(const std::string& target, const std::string& bytes) {
  if (target == "commands") run::fuzz_commands(bytes);
  if (target == "answers") run::fuzz_answers(bytes);
  if (target == "options") run::fuzz_options(bytes);
  if (target == "lists") run::fuzz_lists(bytes);
  if (target == "orders") run::parse_orders(bytes);
}
