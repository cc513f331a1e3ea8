// Takes a shell script apart into its simple commands, well enough to tell what it runs. Nothing is expanded.
#pragma once

#include "text/text.h"

namespace tu {

// The words of each command, in order of its start, without quotes, redirections, assignments and keywords.
// A command inside $(...) is one of its own.
std::vector<Strings> commands_in(std::string_view script);

// Whether the word is NAME=VALUE.
bool is_assignment(std::string_view word);

}  // namespace tu
