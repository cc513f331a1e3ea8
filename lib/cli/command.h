// Declares options to CLI11, which parses them, and notes their Syntax for the help and the completions.
// CLI11's header is so slow to compile that only command.cpp includes it.
#pragma once

#include <functional>
#include <list>
#include <memory>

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

  // `about` opens the help, and itself opens with an example.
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

  // False when the help, the version or completions were asked for, and have been printed.
  bool parse(int argc, char** argv);
  const std::string& chosen_subcommand() const { return chosen_; }
  bool given(const std::string& option_name) const;

 private:
  struct Declared {
    std::string names;
    int values;
    Handler handler;
  };

  void register_those_mentioned(const Strings& words);
  bool parse_subcommand(int argc, char** argv);
  void describe(const std::string& names, const std::string& value_name, const std::string& help);
  void take_operands();
  Error mistake(const std::string& problem) const;
  Error unknown_option(const std::string& word) const;

  std::unique_ptr<CLI::App> app_;
  std::vector<Declared> unregistered_;
  Syntax syntax_;
  std::string heading_ = "Options";
  Strings* operands_ = nullptr;
  std::list<Command> subcommands_;
  std::string chosen_;
  std::string (*advice_)(std::string_view) = nullptr;
};

}  // namespace tu::cli
