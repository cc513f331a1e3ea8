#include "cli/syntax.h"

namespace tu::cli {
namespace {

// One entry of the help: `text` in a column of its own, wrapped at 80.
std::string help_row(std::string_view label, std::string_view text) {
  constexpr size_t kColumn = 25;
  std::string rows;
  std::string row = sformat("  {}", trim(label));
  if (row.size() >= kColumn && row.size() + text.size() + 2 > 80) rows = std::exchange(row, "") + '\n';
  row.resize(std::max(kColumn, row.size() + 1), ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (row.size() + word.size() >= 80) rows += std::exchange(row, std::string(kColumn, ' ')) + '\n';
    row.append(" ").append(word);
  }
  return rows + row + '\n';
}

std::string subcommand_names(const Syntax& command) {
  Strings names;
  for (const Syntax* sub : command.subcommands) names.emplace_back(sub->name());
  return join(names, " ");
}

// Where the function offers no words, bash goes on to offer file names.
std::string bash_case(const Syntax& command, std::string_view pattern) {
  std::string values;
  Strings words;
  for (const Syntax::Option& option : command.options) {
    words.push_back(join(option.spellings(), " "));
    if (!option.value_name.empty())
      values += sformat("        {}) words='{}' ;;\n", join(option.spellings(), "|"), option.choices());
  }
  return sformat(
      "    {})\n      if [[ $now == -* ]]; then words='{}'; else words='{}'; fi\n      case $3 in\n{}      esac ;;\n",
      pattern, join(words, " "), subcommand_names(command), values);
}

std::string for_bash(const Syntax& command) {
  const std::string function = "_" + replace_all(command.name(), "-", "_");
  std::string cases;
  for (const Syntax* sub : command.subcommands) cases += bash_case(*sub, sub->name());
  return sformat(
      "{0}() {{\n  local now=$2 words\n  case ${{COMP_WORDS[COMP_CWORD > 1]}} in\n{1}{2}  esac\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$now\")\n}}\ncomplete -o default -F {0} {3}\n",
      function, cases, bash_case(command, "*"), command.name());
}

std::string zsh_arguments(const Syntax& command) {
  std::string text = "_arguments -S";
  for (const Syntax::Option& option : command.options) {
    const std::string action = option.choices().empty() ? "_files" : sformat("({})", option.choices());
    for (const std::string_view name : option.spellings()) {
      text += " \\\n  " + shell_word(sformat("*{}[{}]{}", name, replace_all(option.help, ":", "\\:"),
                                             option.value_name.empty() ? "" : sformat(":value:{}", action)));
    }
  }
  const std::string rest = !command.subcommands.empty() ? sformat("1:subcommand:({})", subcommand_names(command))
                           : command.takes_command      ? "*::command:_normal"
                                                        : "*:file:_files";
  return sformat("{} \\\n  {}\n", text, shell_word(rest));
}

std::string for_zsh(const Syntax& command) {
  std::string text = sformat("#compdef {}\ncase $words[2] in\n", command.name());
  for (const Syntax* sub : command.subcommands)
    text += sformat("{}) shift words; ((CURRENT--)); {};;\n", sub->name(), zsh_arguments(*sub));
  return sformat("{}*) {};;\nesac\n", text, zsh_arguments(command));
}

std::string fish_options(const Syntax& command, const std::string& lead) {
  std::string text;
  for (const Syntax::Option& option : command.options) {
    text += lead;
    for (const std::string_view name : option.spellings())
      text += name.starts_with("--") ? sformat(" -l {}", name.substr(2)) : sformat(" -s {}", name.substr(1));
    if (!option.value_name.empty()) text += option.choices().empty() ? " -r" : sformat(" -x -a '{}'", option.choices());
    text += sformat(" -d {}\n", shell_word(option.help));
  }
  return text;
}

std::string for_fish(const Syntax& command) {
  const std::string lead = "complete -c " + command.path;
  std::string text = fish_options(command, lead + (command.subcommands.empty() ? "" : " -n __fish_use_subcommand"));
  for (const Syntax* sub : command.subcommands) {
    text += sformat("{} -n __fish_use_subcommand -f -a {} -d {}\n", lead, sub->name(), shell_word(sub->summary()));
    text += fish_options(*sub, sformat("{} -n '__fish_seen_subcommand_from {}'", lead, sub->name()));
  }
  return text;
}

}  // namespace

std::string help(const Syntax& command) {
  const std::string usage = command.subcommands.empty() ? "[OPTIONS] " + command.operands : "SUBCOMMAND [OPTIONS]";
  std::string text = sformat("{}\n\nUsage: {} {}\n", command.about, command.path, trim(usage));
  if (!command.subcommands.empty()) text += "\nSubcommands (each has its own --help):\n";
  for (const Syntax* sub : command.subcommands) text += help_row(sub->name(), sub->summary());
  std::string heading;
  for (const Syntax::Option& option : command.options) {
    if (option.heading != heading) text += option.heading.empty() ? "\n" : sformat("\n{}:\n", option.heading);
    heading = option.heading;
    text += help_row(join(option.spellings(), ", ") + " " + option.value_name, option.help);
  }
  return text + sformat("\nThe manual: man {}\n", split(command.path, ' ').front());
}

std::string completions(const Syntax& command, std::string_view shell) {
  return shell == "bash" ? for_bash(command) : shell == "zsh" ? for_zsh(command) : for_fish(command);
}

}  // namespace tu::cli
