#include "cli/command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "sys/fd.h"

namespace tu::cli {
Command::Command(std::string name, std::string about) : app_(std::make_unique<CLI::App>()) {
  syntax_.path = std::move(name);
  syntax_.about = std::move(about);
  app_->set_help_flag();
  app_->allow_extras();
}

Command::~Command() = default;

void Command::flag(const std::string& names, bool& target, const std::string& help) {
  option(names, "", help, [&target](const std::string& /*value*/) { target = true; });
}

void Command::option(const std::string& names, const std::string& value_name, const std::string& help,
                     const Handler& handler) {
  syntax_.options.push_back({names, value_name, help, heading_});
  handlers_.push_back(handler);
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

// CLI11 compares each new option with all the others, which for all of run-task's would add a tenth to the cost of
// wrapping a command. So only the options that the words might mention are added.
void Command::add_options_mentioned(const Strings& words) {
  for (const Syntax::Option& option : syntax_.options) {
    const std::vector<std::string_view> spellings = option.spellings();
    const auto might_mention = [&spellings](const std::string& word) {
      if (word.starts_with("--")) return word.starts_with(spellings.back());
      return word.starts_with('-') && spellings[0].size() == 2 && word.find(spellings[0][1]) != std::string::npos;
    };
    if (std::ranges::none_of(words, might_mention)) continue;
    const auto values = static_cast<int>(split(option.value_name, ' ').size());
    if (option.value_name.empty()) app_->add_flag(option.names);
    if (!option.value_name.empty()) app_->add_option(option.names)->type_size(values)->take_all();
  }
}

// Returns false if the words end where an option still needs a value.
bool Command::read(std::span<const std::string> words) {
  try {
    app_->parse(Strings(words.rbegin(), words.rend()));
    return true;
  } catch (const CLI::ArgumentMismatch&) {
    return false;
  }
}

// CLI11 cannot tell "--name=" from "--name", so where an option is spelled that way its empty value becomes a word.
void Command::spell_out_empty_values(Strings& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const CLI::Option* option =
        word->ends_with('=') ? app_->get_option_no_throw(word->substr(0, word->size() - 1)) : nullptr;
    if (option == nullptr || option->get_expected() == 0 || !read({words.begin(), word})) continue;
    const Strings operands = app_->remaining();
    if (syntax_.takes_command ? !operands.empty() : std::ranges::count(operands, "--") > 0) return;
    word->pop_back();
    word = words.insert(word + 1, "");
  }
}

// The values are taken as CLI11 found them, since its conversions give a meaning to text such as "{}".
void Command::run_handlers() const {
  for (size_t i = 0; i < handlers_.size(); ++i) {
    const std::string name(syntax_.options[i].spellings().back());
    if (!given(name)) continue;
    for (const std::string& value : app_->get_option(name)->results()) {
      if (syntax_.options[i].value_name.empty() && value != "true") throw mistake(name + " takes no value");
      try {
        handlers_[i](value);
      } catch (const Error& error) {
        throw usage_error(error.what()).at(name);
      }
    }
  }
}

// CLI11 leaves over the operands, "--", and any option that it does not know.
void Command::take_operands() {
  bool options_ended = false;
  for (const std::string& word : app_->remaining()) {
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
  // `profile --help trace` means `profile trace --help`.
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

  Strings words(argv + std::min(argc, 1), argv + argc);
  add_options_mentioned(words);
  spell_out_empty_values(words);
  if (!read(words)) {
    const auto is_an_option = [](const std::string& word) { return word.starts_with('-'); };
    throw mistake(*std::find_if(words.rbegin(), words.rend(), is_an_option) + " needs a value");
  }
  run_handlers();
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
