// A command's syntax as plain data, and the texts that are made of it.
#pragma once

#include "text/text.h"

namespace tu::cli {

struct Syntax {
  struct Option {
    std::string names;       // "-j,--jobs"
    std::string value_name;  // "FILE", "a|b" for a choice, or empty for a flag
    std::string help;
    std::string heading;

    std::vector<std::string_view> spellings() const { return split(names, ','); }
    // With spaces between them; empty if any value will do.
    std::string choices() const {
      return value_name.find('|') == std::string::npos ? "" : replace_all(value_name, "|", " ");
    }
  };

  std::string path;  // "profile trace"
  std::string about;
  std::string operands;
  bool takes_command = false;
  std::vector<Option> options;
  std::vector<const Syntax*> subcommands;

  std::string_view name() const { return split(path, ' ').back(); }
  std::string_view summary() const { return split(about, '\n').back(); }
};

std::string help(const Syntax& command);
// A script for bash, zsh or fish that completes the command's subcommands, options and choices.
std::string completions(const Syntax& command, std::string_view shell);

}  // namespace tu::cli
