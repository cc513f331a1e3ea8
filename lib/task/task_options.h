// The options that say what a task's needs depend on, which run-task and profile predict share.
#pragma once

#include "cli/command.h"
#include "task/task.h"

namespace tu {

// --category and --numeric.
void declare_features(cli::Command& command, Task& task);
// Adds the size of a file, or of all the files under a directory, to input_bytes.
void add_input_size(const std::string& path, NumberMap& numerics);

std::pair<std::string, std::string> key_and_value(const std::string& text);
// A handler for KEY=VALUE.
cli::Command::Handler into_map(StringMap& map);

}  // namespace tu
