// For --make, run-task starts make with run-task.mk in MAKEFILES. Make then starts run-task in place of its shell.
#pragma once

#include "model/attempt.h"

namespace tu::run {

struct SingleCommand {
  Task task;
  Settings settings;
  std::string log;
  int log_fd = -1;           // This is set for a log that is open already.
  bool is_recipe = false;    // A recipe keeps its {}, and make must see any signal that kills it.
  std::string results_file;  // A recipe notes here which patterns of --result it has matched.
};

// Each recipe inherits all of `make` but its words and its directory.
[[noreturn]] void become_make(SingleCommand make);

// Returns whether this process was started as make's shell.
bool is_recipe_shell(std::string_view argv0);
// Returns the recipe that make has given its shell. For anything else, this becomes the real shell and does not return.
SingleCommand recipe_from(int argc, char** argv);

// Runs make to its end, warns of each pattern of --result that no recipe has noted in `results`, and ends as make did.
[[noreturn]] void run_make_and_check_results(const Strings& words, const Task& task, const Fd& results);
// Does nothing unless `recipe` belongs to such a make.
void note_recipe_results(const SingleCommand& recipe, const Outcome& outcome);

// Several words make one name if a file, or one of `spaced_targets`, has that name.
Strings prerequisite_names(std::string_view list, const Strings& spaced_targets);
// Returns the words of a recipe that make would have run itself, or none if the recipe needs a shell.
Strings plain_command(std::string_view recipe);

}  // namespace tu::run
