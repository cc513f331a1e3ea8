// run-task --make: becomes make, with run-task.mk in MAKEFILES; make then starts run-task in place of its shell.
#pragma once

#include "options.h"

namespace tu::run {

[[noreturn]] void become_make(Options options);

// Whether this process was started as make's shell.
bool is_recipe_shell(std::string_view argv0);
int run_recipe(int argc, char** argv);

}  // namespace tu::run
