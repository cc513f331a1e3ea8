#include "task/script_commands.h"

#include <algorithm>
#include <optional>
#include <set>

namespace tu {
namespace {

constexpr std::string_view kEndsAWord = " \t\r\n;&|()<>";

class ScriptReader {
 public:
  explicit ScriptReader(std::string_view script) : rest_(script) {}

  std::vector<ScriptCommand> read() {
    while (!rest_.empty()) {
      if (take("\\\n") || take(" ") || take("\t") || take("\r")) continue;
      if (rest_.starts_with('#')) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (!read_brackets() && !read_redirection() && !read_separator()) {
        add(read_word());
      }
    }
    std::erase_if(commands_, [this](const ScriptCommand& command) { return functions_.contains(command.words[0]); });
    return std::move(commands_);
  }

 private:
  struct Bracket {
    std::optional<size_t> enclosing;  // the command that goes on after it
    bool is_substituted;
  };

  bool take(std::string_view text) {
    const bool is_next = rest_.starts_with(text);
    if (is_next) rest_.remove_prefix(text.size());
    return is_next;
  }

  void skip_past(std::string_view end) {
    rest_.remove_prefix(std::min(rest_.find(end), rest_.size()));
    take(end);
  }

  bool read_brackets() {
    if (take("((")) {
      skip_past("))");
    } else if (take("()")) {
      if (command_) functions_.insert(commands_[*command_].words.front());
      command_.reset();
    } else if (take("(") || take("<(") || take(">(")) {
      const bool is_substituted =
          std::exchange(follows_a_dollar_, false) || (!brackets_.empty() && brackets_.back().is_substituted);
      brackets_.push_back({std::exchange(command_, std::nullopt), is_substituted});
    } else if (take(")")) {
      command_ = brackets_.empty() ? std::nullopt : brackets_.back().enclosing;
      if (!brackets_.empty()) brackets_.pop_back();
    } else {
      return false;
    }
    return true;
  }

  bool read_redirection() {
    const size_t sign = is_digit(rest_[0]) || rest_[0] == '&' ? 1 : 0;
    if (rest_.size() <= sign || (rest_[sign] != '<' && rest_[sign] != '>')) return false;
    const bool opens_a_document = rest_.starts_with("<<") && !rest_.starts_with("<<<");
    rest_.remove_prefix(std::min(rest_.find_first_not_of("<>&|- \t", sign), rest_.size()));
    std::string operand = read_word();
    if (opens_a_document) end_of_document_ = std::move(operand);
    return true;
  }

  bool read_separator() {
    const bool ends_the_line = take("\n");
    if (!ends_the_line && !take(";") && !take("&") && !take("|")) return false;
    command_.reset();
    while (ends_the_line && !end_of_document_.empty() && !rest_.empty()) {
      if (trim(rest_.substr(0, rest_.find('\n'))) == end_of_document_) end_of_document_.clear();
      skip_past("\n");
    }
    return true;
  }

  std::string read_word() {
    std::string word;
    for (char quote = '\0'; !rest_.empty();) {
      const char c = rest_.front();
      if (quote == '\0' && kEndsAWord.find(c) != std::string_view::npos) break;
      rest_.remove_prefix(1);
      if (quote == '\0' ? c == '\'' || c == '"' || c == '`' : c == quote) {
        quote = quote == c ? '\0' : c;
      } else if (c == '\\' && quote != '\'' && !rest_.empty()) {
        if (rest_.front() != '\n') word += rest_.front();
        rest_.remove_prefix(1);
      } else {
        word += c;
      }
    }
    follows_a_dollar_ = word.ends_with('$');
    if (word.ends_with('=') && take("(")) skip_past(")");  // an array
    return word;
  }

  void add(std::string word) {
    if (word == "[[") return skip_past("]]");
    if (!command_) {
      const bool is_a_keyword =
          is_one_of(word, {"{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"});
      if (word.empty() || is_a_keyword || is_assignment(word)) return;
      command_ = commands_.size();
      commands_.push_back({{}, !brackets_.empty() && brackets_.back().is_substituted});
    }
    commands_[*command_].words.push_back(std::move(word));
  }

  std::string_view rest_;
  std::vector<ScriptCommand> commands_;
  std::optional<size_t> command_;  // the one that is being read
  std::vector<Bracket> brackets_;  // that are open
  std::set<std::string> functions_;
  bool follows_a_dollar_ = false;
  std::string end_of_document_;  // of a here-document that starts on the next line
};

}  // namespace

std::vector<ScriptCommand> commands_in(std::string_view script) { return ScriptReader(script).read(); }

bool is_assignment(std::string_view word) {
  const size_t equals = word.find('=');
  return equals != std::string_view::npos && word.find('/') > equals && !word.starts_with('-');
}

}  // namespace tu
