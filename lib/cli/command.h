// Declares a program's options, has CLI11 parse them, and notes their Syntax for the help and the completions. CLI11
// cannot take operands as plain text, since its positionals split "[a,b]" and its subcommands end at "++", so this
// class takes those from what CLI11 leaves over. Its header is so slow to compile that only command.cpp includes it.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <span>

#include "cli/syntax.h"
#include "text/units.h"

namespace CLI {
class App;
}

namespace tu::cli {

class Command {
 public:
  // A value's handler may throw an Error, which is reported as a usage error naming the option.
  using Handler = std::function<void(const std::string&)>;

  // `about` is the first paragraph of the help, and starts with an example.
  Command(std::string name, std::string about);
  ~Command();

  // The heading under which the help lists the options declared after it.
  void section(const std::string& heading) { heading_ = heading; }

  // `names` is like "-j,--jobs". An option takes a value for each word of `value_name`, and the handler gets each.
  void flag(const std::string& names, bool& target, const std::string& help);
  void option(const std::string& names, const std::string& value_name, const std::string& help, const Handler& handler);
  void text(const std::string& names, const std::string& value_name, std::string& target, const std::string& help);
  void choice(const std::string& names, const Strings& choices, std::string& target, const std::string& help);
  void texts(const std::string& names, const std::string& value_name, Strings& target, const std::string& help) {
    option(names, value_name, help, [&target](const std::string& value) { target.push_back(value); });
  }
  void integer(const std::string& names, auto& target, int least, int most, const std::string& help) {
    option(names, "N", help, [&target, least, most](const std::string& value) {
      target = static_cast<int>(parse_integer(value, least, most));
    });
  }
  void size(const std::string& names, auto& target, Bare bare, const std::string& help) {
    option(names, "SIZE", help, [&target, bare](const std::string& value) { target = parse_size(value, bare); });
  }
  void duration(const std::string& names, auto& target, Bare bare, const std::string& help) {
    option(names, "TIME", help, [&target, bare](const std::string& value) { target = parse_duration(value, bare); });
  }
  // Operands may stand among the options, unless they are a command: then the first one ends the options.
  void operands(const std::string& usage, Strings& target, bool are_a_command = false);
  Command& subcommand(const std::string& name, const std::string& summary, const std::string& example);

  // `advice` says what to write in place of an unknown option, or is empty to have the nearest one suggested.
  void advise_with(std::string (*advice)(std::string_view name)) { advice_ = advice; }

  // Returns false if the help, the version or completions were asked for, and have been printed.
  bool parse(int argc, char** argv);
  const std::string& chosen_subcommand() const { return chosen_; }
  bool given(const std::string& option_name) const;

 private:
  void add_options_mentioned(const Strings& words);
  bool read(std::span<const std::string> words);
  void spell_out_empty_values(Strings& words);
  void run_handlers() const;
  bool parse_subcommand(int argc, char** argv);
  void take_operands();
  Error mistake(const std::string& problem) const;
  Error unknown_option(const std::string& word) const;

  std::unique_ptr<CLI::App> app_;
  Syntax syntax_;
  std::vector<Handler> handlers_;  // one for each of the syntax's options
  std::string heading_ = "Options";
  Strings* operands_ = nullptr;
  std::list<Command> subcommands_;
  std::string chosen_;
  std::string (*advice_)(std::string_view) = nullptr;
};

}  // namespace tu::cli
