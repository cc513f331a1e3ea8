#include "model/shell_script.h"

#include <algorithm>
#include <array>

#include "task/kind.h"

namespace tu::run {

static bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool needs_no_quotes(std::string_view value) {
  return std::ranges::all_of(
      value, [](char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0 || is_among(c, "_-./:,+@%"); });
}

static Strings split_words(std::string_view text, char& open_quote) {
  Strings words;
  bool in_word = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (open_quote == '\0' && is_blank(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (open_quote == '\0' || (open_quote == '"' && is_among(text[i + 1], "\"\\$`")));
    if (open_quote == '\0' ? is_among(c, "'\"") : c == open_quote) {
      open_quote = open_quote == c ? '\0' : c;
    } else {
      words.back() += escapes ? text[++i] : c;
    }
  }
  return words;
}

Strings split_words(std::string_view text) {
  char open_quote = '\0';
  Strings words = split_words(text, open_quote);
  if (open_quote != '\0') throw data_error(quote(text) + " has a quote that is not closed");
  return words;
}

// Splits a command, which may be unfinished, into words.
static Strings words_of(std::string_view command) {
  char open_quote = '\0';
  return split_words(replace_all(command, "\\\n", ""), open_quote);
}

bool is_a_posix_shell(std::string_view word) {
  return is_one_of(program_family(word), {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"});
}

static bool runs_code(std::string_view word) {
  return is_a_posix_shell(word) ||
         is_one_of(program_family(word), {"csh", "tcsh", "fish", "su", "flock", "script", "python", "perl", "ruby",
                                          "node", "Rscript", "julia"});
}

static bool takes_value(std::string_view option) {
  const bool cluster = (option.starts_with('-') || option.starts_with('+')) && !option.starts_with("--");
  return (cluster && (option.ends_with('o') || option.ends_with('O'))) ||
         is_one_of(option, {"--rcfile", "--init-file"});
}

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

static bool is_assignment(std::string_view word) { return word.find('=') < word.find('/'); }

// Returns the command's words without the keywords, variables and wrappers that come before its program.
static Strings from_the_program(Strings words) {
  const auto comes_before = [](const std::string& word) {
    return word.empty() || is_assignment(word) || word[0] == '-' || is_digit(word[0]) ||
           is_one_of(base_name(word), {"{", "!", "if", "then", "elif", "else", "while", "until", "do", "time",
                                       "command", "builtin", "exec", "env", "nice", "nohup", "sudo", "timeout"});
  };
  words.erase(words.begin(), std::ranges::find_if_not(words, comes_before));
  return words;
}

// Whether the command is a shell that has been given no script, or is told to read one from its input.
static bool runs_its_input(const Strings& command) {
  const Strings words = from_the_program(command);
  if (words.empty()) return false;
  const bool is_shell = runs_code(words[0]) && program_family(words[0]).ends_with("sh");
  if (!is_shell && !is_one_of(words[0], {"source", "."})) return false;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (is_one_of(word, {"-s", "/dev/stdin"}) || word.find_first_of("<>") < 2) return true;
    if (!word.starts_with('-') && !takes_value(words[i - 1])) return false;
  }
  return true;
}

// Whether the command runs its last word as code.
static bool ends_in_code(const Strings& words) {
  const Strings program = from_the_program(words);
  if (program.size() > 1 && is_one_of(base_name(program[0]), {"eval", "trap", "watch"})) return true;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const bool is_for_rsync = i > 0 && words[i - 1] == "-e";
    if (base_name(words[i]) == "ssh" && !is_for_rsync) return true;
  }
  const bool is_input = mentions(words.back(), {"<<<", "<("}) || (words.size() > 1 && words.end()[-2] == "<<<");
  return scripts_among(words).back() || (is_input && runs_its_input(words));
}

void ShellScript::add_code(std::string_view code) {
  for (const char c : code) {
    const char inside = innermost();
    const bool is_quoted = escaped_ || is_among(inside, "'\"");
    if (escaped_) {
      escaped_ = false;
    } else if (inside == '\'' || inside == '#') {
      if (c == (inside == '#' ? '\n' : '\'')) open_.pop_back();
    } else if (c == '\\') {
      escaped_ = true;
    } else if (c == '"') {
      inside == '"' ? open_.pop_back() : open_.push_back('"');
    } else if (c == '`' || (text_.ends_with('$') && is_among(c, "({["))) {
      read_substitution(c);
    } else if (inside != '"') {
      read_outside_quotes(c);
    }
    add_to_command(c, is_quoted);
    text_ += c;
  }
}

void ShellScript::add_to_command(char c, bool is_quoted) {
  if (innermost() == '#') return;
  const size_t depth = 1 + std::ranges::count_if(open_, [](char open) { return is_among(open, "(+"); });
  const bool redirects = is_among(c, "&|") && (text_.ends_with('>') || text_.ends_with('<'));
  if (depth == commands_.size() && is_among(c, ";&|\n)") && !is_quoted && !redirects) return commands_.back().clear();
  if (depth < commands_.size()) commands_.pop_back();
  commands_.back() += c;
  commands_.resize(depth);
}

// A word that is repeated for thousands of items is judged at its first few copies, and not at each.
void ShellScript::note_repetition() {
  const std::string_view gap = std::string_view(text_).substr(end_of_values_);
  if (gap != repeated_.gap || gap.find_first_of(";&|()\n") != std::string_view::npos) repeated_ = {std::string(gap)};
}

void ShellScript::add_words(const std::string& words) {
  text_ += words;
  end_of_values_ = text_.size();
  commands_.back() += words;
}

bool ShellScript::awaits_an_argument() const {
  return !is_commented_or_escaped() && !std::ranges::all_of(words_of(commands_.back()), is_assignment);
}

bool ShellScript::takes_a_list_of(std::string_view word) const {
  const bool is_unquoted = !lost_ && !escaped_ && (open_.empty() || innermost() == '(');
  const bool follows_a_blank = !text_.empty() && is_among(text_.back(), " \t\n") && !text_.ends_with("\\ ");
  if (!is_unquoted || !follows_a_blank) return false;
  const std::string command = replace_all(commands_.back(), "\\\n", "");
  const auto ends_with = [&command](std::string_view mark) { return trim(command).ends_with(mark); };
  if (std::ranges::any_of(std::array{"<", ">", ">|", ">&", "<&"}, ends_with)) return false;
  const bool assigns = is_assignment(std::string(word));
  return !std::ranges::all_of(words_of(command), [assigns](const std::string& before) {
    return is_assignment(before) || is_one_of(before, {"if", "then", "else", "while", "do", "time", "!", "{"}) ||
           (assigns &&
            (before.starts_with('-') || is_one_of(before, {"env", "export", "local", "declare", "readonly"})));
  });
}

void ShellScript::read_substitution(char c) {
  const bool dollar_is_escaped = c != '`' && text_.ends_with("\\$");
  if (c == '`' || c == '[' || dollar_is_escaped || text_.ends_with("$$")) lost_ = true;
  open_ += c;
}

void ShellScript::read_outside_quotes(char c) {
  const bool opens_here_document = text_.ends_with("<<") && !text_.ends_with("<<<") && c != '<';
  // The patterns of a case end in a bracket that nothing has opened.
  const bool opens_case = text_.ends_with("case") && is_blank(c) && !open_.empty();
  const bool odd_quote = c == '\'' && (text_.ends_with('$') || innermost() == '{');
  lost_ = lost_ || opens_here_document || opens_case || odd_quote;
  const bool starts_word = text_.empty() || is_among(text_.back(), " \t\n;&|(");
  if (c == '\'' || (c == '#' && starts_word)) open_ += c;
  if (c == '(') open_ += text_.ends_with('(') ? '+' : '(';
  if ((c == ')' && is_among(innermost(), "(+")) || (c == '}' && innermost() == '{')) open_.pop_back();
}

bool ShellScript::ends_with_variable() const {
  const auto before = std::find_if_not(text_.rbegin(), text_.rend(), is_name_character);
  return before != text_.rend() && *before == '$';
}

bool ShellScript::is_piped_to_a_shell(std::string_view rest) const {
  ShellScript ahead = *this;
  ahead.add_words("value");
  size_t depth = commands_.size();
  bool may_write_it = true;
  bool may_read_it = false;
  for (const char c : rest.find('|') == std::string_view::npos ? "" : std::string(rest) + '\n') {
    const std::string command = ahead.commands_[depth - 1];
    ahead.add_code({&c, 1});
    const bool leaves_brackets = ahead.commands_.size() < depth;
    if (!leaves_brackets && !ahead.commands_[depth - 1].empty()) continue;
    const Strings words = words_of(command);
    if (may_read_it && runs_its_input(words)) return true;
    // A pipe goes on after |& and after a newline.
    if (words.empty() && c != '|' && !leaves_brackets) continue;
    const bool ends_a_block = !words.empty() && is_one_of(words[0], {"done", "fi", "esac", "}"});
    may_read_it = (may_write_it || ends_a_block) && c == '|' && !words.empty();
    may_write_it = may_read_it || leaves_brackets;
    depth = ahead.commands_.size();
  }
  return false;
}

// Whether the end of the script so far is surely read as code once more, so that even a space would make two words.
bool ShellScript::is_read_again(std::string_view rest) const {
  const auto reads_it = [](const std::string& command) { return ends_in_code(words_of(command + "value")); };
  return std::ranges::any_of(commands_, reads_it) || is_piped_to_a_shell(rest);
}

// Whether the end of the script so far may lie in a program of another language, in whose strings a space does no harm.
bool ShellScript::may_be_interpreted(bool is_part_of_a_string) const {
  const std::string command = " " + join(commands_, " ");
  return mentions(command, {" eval ", " ssh "}) ||
         (is_part_of_a_string && mentions(command, {"sh -c ", " awk ", " gawk ", " sed ", " perl ", " python"}));
}

bool ShellScript::add_values(const Strings& values, std::string_view rest) {
  // Quotes around the placeholder are closed before the values, and opened again after them.
  const std::string quote = is_among(innermost(), "'\"") ? std::string(1, innermost()) : "";
  const bool is_part_of_a_string = !quote.empty() && !(text_.ends_with(quote) && rest.starts_with(quote));
  const auto is_mere_words = [](const std::string& value) { return needs_no_quotes(replace_all(value, " ", "")); };
  const bool need_no_quotes = std::ranges::all_of(values, needs_no_quotes);
  const bool are_mere_words = std::ranges::all_of(values, is_mere_words);
  note_repetition();
  const bool is_unsure = lost_ || text_.ends_with("<<") || open_.find_first_of("{+") != std::string::npos ||
                         (!need_no_quotes && !repeated_.takes_spaces && is_read_again(rest)) ||
                         (!are_mere_words && !repeated_.takes_anything && may_be_interpreted(is_part_of_a_string));
  repeated_.takes_spaces = repeated_.takes_spaces || (!is_unsure && !need_no_quotes);
  repeated_.takes_anything = repeated_.takes_anything || (!is_unsure && !are_mere_words);
  if (is_unsure) {
    if (need_no_quotes) add_words(join(values, " "));
    return need_no_quotes;
  }
  const Strings words = is_part_of_a_string ? Strings{join(values, " ")} : values;
  const bool joins_variable = ends_with_variable();
  const auto is_plain = [&](const std::string& word) {
    return !word.empty() && needs_no_quotes(word) && !joins_variable;
  };
  if (words.size() == 1 && is_plain(words[0])) {
    add_words(words[0]);
    return true;
  }
  Strings quoted;
  for (const std::string& word : words) {
    quoted.push_back(is_plain(word) ? word : "'" + replace_all(word, "'", R"('\'')") + "'");
  }
  add_words(quote + join(quoted, " ") + quote);
  return true;
}

}  // namespace tu::run
