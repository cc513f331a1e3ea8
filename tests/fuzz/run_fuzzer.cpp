#include "base/text.h"
#include "expand.h"
#include "fuzzer.h"
#include "options.h"
#include "plain_command.h"
#include "probe/discover.h"
#include "probe/events.h"
#include "slurm/commands.h"
#include "task/kind.h"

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
  expand_command(words, words.back());
  expand_path(words.front(), words.back());
}

// What other programs tell us.
void fuzz_answers(const std::string& bytes) {
  parse_nvidia_list(bytes, std::array{0, 1});
  step_ending(bytes);
  classify_refusal(bytes);
  parse_cpus_per_node(bytes);
  read_events(input_of(bytes));
}

void fuzz_options(const std::string& bytes) {
  Strings words = lines_of("run-task\n" + bytes);
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  bool many_tasks = false;
  if (const auto options = parse_options(static_cast<int>(argv.size()), argv.data(), many_tasks))
    job_options(options->task);
}

}  // namespace
}  // namespace tu::run

void tu::fuzz(const std::string& target, const std::string& bytes) {
  if (target == "commands") run::fuzz_commands(bytes);
  if (target == "answers") run::fuzz_answers(bytes);
  if (target == "options") run::fuzz_options(bytes);
  if (target == "orders") run::parse_orders(bytes);
}
