#include "expand.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "task/kind.h"

namespace tu::run {
namespace {

constexpr std::string_view kHole = "{}";

bool runs_code(std::string_view word) {
  return is_one_of(program_family(word),
                   {"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "csh", "tcsh", "fish", "su", "flock", "script",
                    "python", "perl", "ruby", "node", "Rscript", "julia"});
}

bool takes_value(std::string_view option) {
  const bool cluster = (option.starts_with('-') || option.starts_with('+')) && !option.starts_with("--");
  return (cluster && (option.ends_with('o') || option.ends_with('O'))) ||
         is_one_of(option, {"--rcfile", "--init-file"});
}

// Whether each word is a program's text: the first operand after -c (or -e, or -ec) of a shell or interpreter.
std::vector<bool> scripts_among(const Strings& words) {
  std::vector<bool> is_script(words.size());
  bool in_options = false;
  bool script_is_next = false;
  bool shell = false;
  bool operands_come_first = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with('-') || (shell && word.starts_with('+'))) {
      const bool cluster = !word.starts_with("--");
      script_is_next =
          script_is_next || (in_options && cluster && word.find_first_of(shell ? "c" : "ce") != std::string::npos);
    } else if (i > 0 && shell && takes_value(words[i - 1])) {
      continue;
    } else if (script_is_next) {
      is_script[i] = true;
      script_is_next = in_options = false;
    } else if (runs_code(word)) {
      in_options = true;
      shell = word.ends_with("sh");
      operands_come_first = is_one_of(base_name(word), {"flock", "su", "script"});
    } else if (!operands_come_first && (shell || word.find('.') != std::string::npos)) {
      in_options = false;  // a script's file: the options after it are its own
    }
  }
  return is_script;
}

bool is_inert(std::string_view name) {
  return std::all_of(name.begin(), name.end(), [](char c) {
    return is_letter(c) || is_digit(c) || (c & 0x80) != 0 ||
           std::string_view("_-./:,+@%").find(c) != std::string_view::npos;
  });
}

size_t steps_up(std::string_view path) {
  const auto parts = split(path, '/');
  return static_cast<size_t>(std::count(parts.begin(), parts.end(), ".."));
}

}  // namespace

Strings expand_command(const Strings& words, const std::string& name) {
  Strings expanded = words;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].find(kHole) == std::string::npos) continue;
    if (!is_inert(name) && scripts_among(words)[i]) {
      throw data_error(
          sformat("the name {} would be read as code where {{}} stands in a script; write \"$RUN_TASK_NAME\" there",
                  quote(name)));
    }
    expanded[i] = replace_all(words[i], kHole, name);
  }
  return expanded;
}

std::string expand_path(const std::string& pattern, const std::string& name) {
  std::string path = replace_all(pattern, kHole, name);
  if (steps_up(path) > steps_up(pattern) || path.starts_with('/') != pattern.starts_with('/')) {
    throw data_error(sformat("the name {} would lead {} out of its directory", quote(name), quote(pattern)));
  }
  return path;
}

void expand_defaults(Task& task, const Task& defaults) {
  if (!task.cmd.is_script && task.cmd.words == defaults.cmd.words)
    task.cmd.words = expand_command(task.cmd.words, task.name);
  for (const auto path : {&Task::stdin_path, &Task::stdout_path, &Task::stderr_path}) {
    if (!(task.*path).empty() && task.*path == defaults.*path) task.*path = expand_path(task.*path, task.name);
  }
}

}  // namespace tu::run
