// run-task --make: becomes make, with run-task.mk in MAKEFILES; make then starts run-task in place of its shell.
#pragma once

#include "model/attempt.h"

namespace tu::run {

struct SingleCommand {
  Task task;
  Settings settings;
  std::string log;
  int log_fd = -1;           // a log that is open already
  bool is_recipe = false;    // {} is the recipe's own, and make is to see any fatal signal as it would have
  std::string results_file;  // where a recipe notes which patterns of --result it has matched
};

// Each recipe inherits all of `make` but its words and its directory.
[[noreturn]] void become_make(SingleCommand make);

// Whether this process was started as make's shell.
bool is_recipe_shell(std::string_view argv0);
// What make wants of its shell. If that is no recipe, this becomes the real shell and does not return.
SingleCommand recipe_from(int argc, char** argv);

// Runs make to its end, warns of each pattern of --result that no recipe has noted in `results`, and ends as make did.
[[noreturn]] void run_make_and_check_results(const Strings& words, const Task& task, const Fd& results);
// Does nothing unless `recipe` belongs to such a make.
void note_recipe_results(const SingleCommand& recipe, const Outcome& outcome);

// From make's list of them. Words make one name where a file, or one of `spaced_targets`, is called so.
Strings prerequisite_names(std::string_view list, const Strings& spaced_targets);
// The words of a recipe that make would have run itself, with no shell. Empty if it needs one.
Strings plain_command(std::string_view recipe);

}  // namespace tu::run
