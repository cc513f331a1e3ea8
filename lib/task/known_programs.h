// What is known of common programs, for telling which one does a command's work. Each is given by its base name.
#pragma once

#include <optional>

#include "text/text.h"

namespace tu {

// Where words[at] runs another command, as srun, apptainer and conda do.
struct LaunchedCommand {
  size_t place;     // of that command, or of the image if that runs by itself
  bool was_a_kind;  // in the records of earlier releases, which did not look past this launcher
};
std::optional<LaunchedCommand> launched_command(const Strings& words, size_t at);

// How likely a program is to be what a script is for.
enum class Weight : uint8_t { prepares_the_shell, keeps_house, moves_data, works };
Weight weight_of(std::string_view program);

// The subcommand of the program at words[at], as in `samtools sort`. Empty if it has none.
std::string_view subcommand_of(const Strings& words, size_t at);

}  // namespace tu
