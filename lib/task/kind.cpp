#include "task/kind.h"

#include <algorithm>

#include "task/known_programs.h"
#include "task/script_commands.h"

namespace tu {
namespace {

constexpr int kDeepestScript = 4;

// The word that a shell, an interpreter or a wrapper such as env runs.
struct Operand {
  size_t place;  // past the end if there is none
  bool is_code;  // it follows -c or -e
};

bool is_a_shell(std::string_view family) { return is_one_of(family, {"sh", "bash", "dash", "zsh", "ksh"}); }

// Nothing if words[at] is none of those.
std::optional<Operand> operand_of(const Strings& words, size_t at) {
  const std::string_view program = program_family(words[at]);
  const bool shell = is_a_shell(program);
  const bool wrapper =
      is_one_of(program, {"env", "exec", "nice", "nohup", "time", "command", "stdbuf", "setsid", "timeout"});
  if (!shell && !wrapper &&
      !is_one_of(program, {"python", "pypy", "perl", "ruby", "node", "Rscript", "julia", "php", "lua"}))
    return std::nullopt;
  const auto has_a_value = [&](const std::string& option) {
    if (!wrapper) return (shell && option.ends_with('o')) || is_one_of(option, {"-W", "-X"});
    return is_one_of(sformat("{} {}", program, option), {"env -u", "env -C", "time -f", "time -o", "timeout -s"});
  };
  for (++at; at < words.size() && !words[at].empty(); ++at) {
    const std::string& word = words[at];
    const bool is_option = word[0] == '-';
    if (!is_option && !(wrapper && (is_assignment(word) || is_digit(word[0])))) break;
    if (!is_option || word.starts_with("--")) continue;
    if (!wrapper && (word.ends_with('c') || (!shell && word.ends_with('e')))) return Operand{at + 1, true};
    if (has_a_value(word)) ++at;
  }
  return Operand{at, false};
}

MainProgram main_program_of(const Strings& words, int depth);

// The first of its weightiest commands. It has no name if the script only prepares the shell.
MainProgram main_program_in(std::string_view script, int depth) {
  MainProgram chosen;
  Weight most = Weight::prepares_the_shell;
  for (const auto& [words, is_substituted] : commands_in(script)) {
    const bool only_prepares =
        weight_of(words[0]) == Weight::prepares_the_shell ||
        (words.size() > 1 && (words[1] == "activate" || (words[0] == "command" && words[1] == "-v")));
    if (only_prepares) continue;
    MainProgram program = main_program_of(words, depth);
    Weight weight = std::min(weight_of(program.name), is_substituted ? Weight::moves_data : Weight::works);
    if (words.size() == 2 && is_one_of(words[1], {"--version", "-V"})) weight = Weight::keeps_house;
    if (weight <= most) continue;
    if (!chosen.name.empty()) program.first_program = chosen.first_program;
    chosen = std::move(program);
    most = weight;
    if (most == Weight::works) break;
  }
  return chosen;
}

MainProgram main_program_of(const Strings& words, int depth) {
  MainProgram found;
  std::string first_program;
  for (size_t at = 0; at < words.size();) {
    found.name = base_name(words[at]);
    if (const auto launched = launched_command(words, at)) {
      if (launched->was_a_kind && first_program.empty()) first_program = found.name;
      at = launched->place;
      continue;
    }
    const std::optional<Operand> operand = operand_of(words, at);
    if (operand && !operand->is_code) {
      at = operand->place;
      continue;
    }
    if (!operand) found.subcommand = subcommand_of(words, at);
    if (operand && operand->place < words.size() && is_a_shell(program_family(words[at])) && depth < kDeepestScript) {
      if (MainProgram inner = main_program_in(words[operand->place], depth + 1); !inner.name.empty())
        found = std::move(inner);
    }
    break;
  }
  if (!first_program.empty()) found.first_program = first_program;
  if (found.first_program.empty()) found.first_program = found.name;
  return found;
}

}  // namespace

std::string_view program_family(std::string_view path) {
  const std::string_view program = base_name(path);
  return program.substr(0, program.find_last_not_of("0123456789.") + 1);
}

MainProgram main_program(const CommandLine& command) {
  return command.is_script ? main_program_of(command.argv(), 0) : main_program_of(command.words, 0);
}

}  // namespace tu
