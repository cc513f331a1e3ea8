// What kind of task a command is, where the task does not say.
#pragma once

#include "task/task.h"

namespace tu {

// "/usr/bin/python3.11" is "python".
std::string_view program_family(std::string_view path);

// The program that does a command's work. It lies past shells, interpreters and launchers such as env, srun and
// apptainer, and in a script past commands such as echo and mkdir.
struct MainProgram {
  std::string name;  // its base name
  std::string subcommand;
  // Where a shorter search stops: at srun, or at a script's echo. It is the kind in the records of earlier releases.
  std::string first_program;

  std::string kind() const { return subcommand.empty() ? name : name + ' ' + subcommand; }
};
MainProgram main_program(const CommandLine& command);

inline std::string default_kind(const CommandLine& command) { return main_program(command).kind(); }
// The task's own kind, or else its command's.
inline std::string kind_of(const Task& task) { return task.kind.empty() ? default_kind(task.cmd) : task.kind; }

}  // namespace tu
