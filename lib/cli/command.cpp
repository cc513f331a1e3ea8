#include "cli/command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "sys/fd.h"

namespace tu::cli {
namespace {

// CLI11 gives a meaning to some words by their last character: "--name=", "[a,b]", "{}" and "++". A NUL, which no
// argument can hold, is put after it for the length of the parse.
std::string shielded(std::string word) {
  if (!word.empty() && std::string_view("=]}+").find(word.back()) != std::string_view::npos) word += '\0';
  return word;
}

std::string unshielded(const std::string& word) { return word.substr(0, word.find('\0')); }

CLI::callback_t for_each_value(const std::string& names, const Command::Handler& handler) {
  return [names, handler](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) handler(unshielded(value));
    } catch (const Error& error) {
      throw usage_error(error.what()).at(split(names, ',').back());
    }
    return true;
  };
}

}  // namespace

Command::Command(std::string name, std::string about) : app_(std::make_unique<CLI::App>()) {
  syntax_.path = std::move(name);
  syntax_.about = std::move(about);
  app_->set_help_flag();
  app_->allow_extras();
}

Command::~Command() = default;

void Command::describe(const std::string& names, const std::string& value_name, const std::string& help) {
  syntax_.options.push_back({names, value_name, help, heading_});
}

void Command::flag(const std::string& names, bool& target, const std::string& help) {
  describe(names, "", help);
  unregistered_.push_back({names, 0, [&target](const std::string& /*none*/) { target = true; }});
}

void Command::option(const std::string& names, const std::string& value_name, const std::string& help,
                     const Handler& handler) {
  describe(names, value_name, help);
  unregistered_.push_back({names, static_cast<int>(split(value_name, ' ').size()), handler});
}

// CLI11 compares each new option with all the others, which is slow beside the rest of wrapping a command.
void Command::register_those_mentioned(const Strings& words) {
  for (const auto& [names, values, handler] : std::exchange(unregistered_, {})) {
    const bool has_a_letter = !names.starts_with("--");
    const auto mentions_it = [&, &names = names](const std::string& word) {
      if (!has_a_letter) return word.starts_with(names);
      if (!word.starts_with("--")) return word.starts_with('-') && word.find(names[1]) != std::string::npos;
      return names.find(',') != std::string::npos && word.starts_with(names.substr(names.find(',') + 1));
    };
    if (std::ranges::none_of(words, mentions_it)) continue;
    if (values == 0) {
      app_->add_flag_callback(names, [handler = handler] { handler(""); })->disable_flag_override();
    } else {
      app_->add_option(names, for_each_value(names, handler))->type_size(values)->take_all();
    }
  }
}

void Command::text(const std::string& names, const std::string& value_name, std::string& target,
                   const std::string& help) {
  option(names, value_name, help, [&target](const std::string& value) {
    if (value.empty()) throw usage_error("the value is empty");
    target = value;
  });
}

void Command::choice(const std::string& names, const Strings& choices, std::string& target, const std::string& help) {
  option(names, join(choices, "|"), help, [choices, &target](const std::string& value) {
    if (std::ranges::count(choices, value) == 0) {
      throw usage_error(sformat("{} is not one of {}", quote(value), join(choices, ", ")));
    }
    target = value;
  });
}

void Command::operands(const std::string& usage, Strings& target, bool are_a_command) {
  syntax_.operands = usage;
  syntax_.takes_command = are_a_command;
  operands_ = &target;
  app_->prefix_command(are_a_command);
}

Command& Command::subcommand(const std::string& name, const std::string& summary, const std::string& example) {
  Command& added = subcommands_.emplace_back(syntax_.path + " " + name, sformat("Example: {}\n\n{}", example, summary));
  syntax_.subcommands.push_back(&added.syntax_);
  return added;
}

bool Command::given(const std::string& option_name) const {
  const CLI::Option* option = app_->get_option_no_throw(option_name);
  return option != nullptr && option->count() > 0;
}

Error Command::mistake(const std::string& problem) const {
  return usage_error(sformat("{} (see {} --help)", problem, syntax_.path));
}

Error Command::unknown_option(const std::string& word) const {
  const std::string name = word.substr(0, word[1] == '-' ? word.find('=') : 2);
  if (const std::string advice = advice_ != nullptr ? advice_(name) : ""; !advice.empty())
    return usage_error(sformat("unknown option {}; {}", quote(name), advice));
  std::vector<std::string_view> known;
  known.reserve(syntax_.options.size());
  for (const Syntax::Option& option : syntax_.options) known.push_back(option.spellings().back().substr(1));
  const std::string_view meant = name.size() < 3 ? "" : nearest(name.substr(1), known);
  return mistake("unknown option " + quote(name) + (meant.empty() ? "" : sformat("; did you mean -{}?", meant)));
}

// CLI11 leaves over the operands, "--", and any option that it does not know.
void Command::take_operands() {
  bool options_ended = false;
  for (const std::string& left_over : app_->remaining()) {
    const std::string word = unshielded(left_over);
    if (!options_ended && word == "--") {
      options_ended = true;
      continue;
    }
    if (!options_ended && word.size() > 1 && word[0] == '-') throw unknown_option(word);
    if (!subcommands_.empty()) return;  // after --version or --completions
    if (operands_ == nullptr) throw mistake("unexpected argument " + quote(word));
    operands_->push_back(word);
    options_ended = options_ended || syntax_.takes_command;
  }
}

bool Command::parse_subcommand(int argc, char** argv) {
  chosen_ = argv[0];
  std::vector<std::string_view> known;
  for (Command& subcommand : subcommands_) {
    if (subcommand.syntax_.name() == chosen_) return subcommand.parse(argc, argv);
    known.push_back(subcommand.syntax_.name());
  }
  throw mistake("unknown subcommand " + quote(chosen_) + suggestion(chosen_, known));
}

bool Command::parse(int argc, char** argv) {
  // Of the words before a subcommand, these are taken as its own.
  char** name = std::find_if_not(argv + std::min(argc, 1), argv + argc, [](char* word) {
    return is_one_of(word, {"-h", "--help", "--"});
  });
  if (!subcommands_.empty() && name != argv + argc && **name != '-') {
    std::rotate(argv + 1, name, name + 1);
    return parse_subcommand(argc - 1, argv + 1);
  }
  bool wants_help = false;
  bool wants_version = false;
  std::string shell;
  for (Command& subcommand : subcommands_) subcommand.flag("-h,--help", wants_help, "show this help");
  if (!syntax_.options.empty()) section("");
  flag("-h,--help", wants_help, "show this help");
  if (syntax_.name() == syntax_.path) {
    flag("--version", wants_version, "show the version");
    choice("--completions", {"bash", "zsh", "fish"}, shell, "print completions for a shell");
  }

  Strings last_first;
  for (int i = argc - 1; i > 0; --i) last_first.push_back(shielded(argv[i]));
  register_those_mentioned(last_first);
  try {
    app_->parse(last_first);
  } catch (const CLI::ParseError& error) {
    const std::string said = error.what();
    const std::string option = said.substr(0, said.find_first_of(": "));
    if (mentions(said, {"missing"})) throw mistake(option + " needs a value");
    throw mistake(mentions(said, {"flag override"}) ? "--" + option + " takes no value" : said);
  }
  take_operands();
  std::string answer;
  if (!shell.empty()) answer = completions(syntax_, shell);
  if (wants_version) answer = sformat("{} (taskutils) {}\n", syntax_.path, TASKUTILS_VERSION);
  if (wants_help) answer = help(syntax_);
  if (answer.empty() && !subcommands_.empty()) throw mistake("name a subcommand");
  write_all(STDOUT_FILENO, answer, "stdout");
  return answer.empty();
}

}  // namespace tu::cli
