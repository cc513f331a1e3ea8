// What kind of task a command is, where the task does not say.
#pragma once

#include "task/task.h"

namespace tu {

// "/usr/bin/python3.11" is "python".
std::string_view program_family(std::string_view path);
// The program's base name, looking past shells, interpreters and wrappers such as env, apptainer and conda.
std::string default_kind(const CommandLine& command);
// The task's own kind, or else its command's.
std::string kind_of(const Task& task);

}  // namespace tu
