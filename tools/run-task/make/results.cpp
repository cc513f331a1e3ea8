// Warns of the patterns of --result that no recipe has matched. Only a process that outlives make can know that, so
// with
// --result run-task stays as make's parent.
#include <sys/wait.h>

#include <boost/algorithm/hex.hpp>

#include "engine/unmatched_patterns.h"
#include "host/group_witness.h"
#include "host/signals.h"
#include "host/wire.h"
#include "make/recipes.h"
#include "process/fatal_signal.h"
#include "sys/ids.h"

namespace tu::run {

// Returns make's wait status. Meanwhile make gets each of our signals, unless it has had that one with its group.
static int run_make(const Strings& words) {
  Signals signals(true);
  GroupWitness witness;
  witness.start();
  const pid_t make = launch({.argv = words, .dies_with_parent = true}).pid;
  const Clock::time_point launched = Clock::now();
  int status = 0;
  while (waitpid(make, &status, WNOHANG) == 0) {
    readable(signals.fd(), -1);
    std::optional<Interrupt> interrupt = signals.take();
    if (!interrupt || interrupt->signal == SIGCHLD) continue;
    witness.note_if_sent_to_group(*interrupt);
    if (!interrupt->to_group || interrupt->at <= launched) kill(make, interrupt->signal);
  }
  return status;
}

void run_make_and_check_results(const Strings& words, const Task& task, const Fd& results) {
  const int status = run_make(words);
  UnmatchedPatterns unmatched;
  std::string lines = read_rest(results.get(), "the recipes' results");
  lines.resize(lines.rfind('\n') + 1);  // A recipe that outlives make may still be writing.
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty()) unmatched.note(task, wire::decode<Outcome>(boost::algorithm::unhex(std::string(line))));
  }
  unmatched.warn();
  if (WIFSIGNALED(status)) die_by(WTERMSIG(status));
  _exit(WEXITSTATUS(status));
}

void note_recipe_results(const SingleCommand& recipe, const Outcome& outcome) {
  const Fd file = recipe.results_file.empty() ? Fd() : try_open(recipe.results_file, O_WRONLY | O_APPEND);
  if (!file) return;
  const Outcome summary{.status = outcome.status, .launched = outcome.launched, .result_keys = outcome.result_keys};
  write_all(file.get(), to_hex(wire::encode(summary)) + '\n', "the recipes' results");
}

}  // namespace tu::run
