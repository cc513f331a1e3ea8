// Takes a shell script apart into its simple commands, well enough to tell what it runs. Nothing is expanded.
#pragma once

#include "text/text.h"

namespace tu {

struct ScriptCommand {
  Strings words;                // without quotes, redirections, assignments and keywords
  bool is_substituted = false;  // it stands inside $(...)
};
// In order of start. The commands in a function's body are among them, and the calls of that function are not.
std::vector<ScriptCommand> commands_in(std::string_view script);

// Whether the word is NAME=VALUE.
bool is_assignment(std::string_view word);

}  // namespace tu
