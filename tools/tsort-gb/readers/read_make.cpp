// Make's explicit rules, as compilers write them. Nothing is evaluated: where the graph would
// depend on a variable, a condition or another file, the line is refused.
#include "readers/make_targets.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

constexpr std::string_view kLetMakeExpand = "; let make work it out: make -npk | tsort-gb --from make";

struct Statement {
  std::vector<std::string> targets;
  std::vector<std::string> prerequisites;
  bool is_rule = false;
  bool is_assignment = false;
  bool has_variable = false;
  bool has_pattern = false;
  bool is_static_pattern = false;
};

class StatementParser {
 public:
  explicit StatementParser(std::string_view text) : rest_(text) {}

  Statement parse() && {
    while (!rest_.empty() && !statement_.is_assignment) {
      const char c = rest_[0];
      if (c == '#' || (c == ';' && statement_.is_rule)) break;
      if (c == '\\') {
        take_backslashes();
      } else if (c == '$') {
        take_dollar();
      } else if (c == ':' && !statement_.is_rule) {
        take_colons();
      } else {
        take_character(c);
      }
    }
    end_word();
    return std::move(statement_);
  }

 private:
  void end_word() {
    if (!word_.empty())
      (statement_.is_rule ? statement_.prerequisites : statement_.targets).push_back(std::exchange(word_, ""));
  }

  // Before a character that make gives meaning to, backslashes halve, and an odd one quotes it.
  void take_backslashes() {
    const size_t count = std::min(rest_.find_first_not_of('\\'), rest_.size());
    rest_.remove_prefix(count);
    const bool quoting = !rest_.empty() && std::string_view(" \t#:%").find(rest_[0]) != std::string_view::npos;
    word_.append(quoting ? count / 2 : count, '\\');
    if (quoting && count % 2 == 1) {
      word_ += rest_[0];
      rest_.remove_prefix(1);
    }
  }

  void take_dollar() {
    size_t length = std::min<size_t>(2, rest_.size());
    if (rest_.starts_with("$(") || rest_.starts_with("${")) {
      for (size_t depth = 1; length < rest_.size() && depth > 0; ++length) {
        if (rest_[length] == '(' || rest_[length] == '{') ++depth;
        if (rest_[length] == ')' || rest_[length] == '}') --depth;
      }
    }
    statement_.has_variable = statement_.has_variable || !rest_.starts_with("$$");
    word_ += '$';
    rest_.remove_prefix(length);
  }

  void take_colons() {
    const bool drive_letter =
        word_.size() == 1 && is_letter(word_[0]) && rest_.starts_with(":\\") && !rest_.starts_with(":\\ ");
    if (drive_letter) return take_character(':');
    rest_.remove_prefix(std::min(rest_.find_first_not_of(':'), rest_.size()));
    if (word_.ends_with('&')) word_.pop_back();  // grouped targets
    end_word();
    statement_.is_rule = true;
  }

  void take_character(char c) {
    rest_.remove_prefix(1);
    // In or after a path, = is part of a name: compilers do not quote it.
    if (c == '=' && statement_.prerequisites.size() < 3 && word_.find('/') == std::string::npos && !past_a_file()) {
      statement_.is_assignment = true;
    } else if (c == ' ' || c == '\t' || (c == '|' && statement_.is_rule)) {
      end_word();
    } else {
      if (c == '%' && !statement_.is_rule) statement_.has_pattern = true;
      if (c == ':' && statement_.is_rule &&
          (word_.empty() ? last_prerequisite() : word_).find('%') != std::string::npos) {
        statement_.is_static_pattern = true;
      }
      word_ += c;
    }
  }

  std::string last_prerequisite() const {
    return statement_.prerequisites.empty() ? "" : statement_.prerequisites.back();
  }
  bool past_a_file() const { return last_prerequisite().find_first_of("./") != std::string::npos; }

  std::string_view rest_;
  std::string word_;
  Statement statement_;
};

class MakeReader {
 public:
  MakeReader(TextInput& input, Graph& graph) : input_(input), graph_(graph) {}

  void read() {
    while (next_logical_line()) {
      const std::string_view text = trim(text_);
      const std::string_view first = text.substr(0, text.find_first_of(" \t"));
      const bool opens_definition =
          first == "define" || text.starts_with("export define ") || text.starts_with("override define ");
      if (open_definitions_ > 0 || (opens_definition && text_[0] != '\t')) {
        open_definitions_ += opens_definition ? 1 : first == "endef" ? -1 : 0;
      } else if (!text.empty() && text[0] != '#' && (text_[0] != '\t' || !in_rule_)) {
        take(StatementParser(text).parse(), first);
      }
    }
    if (open_definitions_ > 0) throw data_error(input_.where(), "a define has no endef");
  }

 private:
  bool next_logical_line() {
    text_.clear();
    line_ = input_.where().line + 1;
    while (const auto line = input_.next_line()) {
      const size_t backslashes = line->size() - (line->find_last_not_of('\\') + 1);
      text_.append(line->substr(0, line->size() - backslashes % 2));
      if (backslashes % 2 == 0) return true;
      text_ += ' ';
    }
    return !text_.empty();
  }

  [[noreturn]] void refuse(std::string_view what) const {
    throw data_error({input_.name(), line_}, std::string(what).append(kLetMakeExpand));
  }

  void take(const Statement& statement, std::string_view first) {
    const bool alone = !statement.is_rule && !statement.is_assignment;
    if (is_one_of(first.substr(0, first.find('(')), {"ifeq", "ifneq", "ifdef", "ifndef"}))
      refuse("the rules depend on a condition");
    if (alone && is_one_of(first, {"include", "-include", "sinclude"})) refuse("the rules are partly in other files");
    in_rule_ = statement.is_rule;
    if (statement.is_assignment || (alone && is_one_of(first, {"export", "unexport", "undefine", "vpath"}))) return;
    if (!statement.targets.empty() && is_special_target(statement.targets[0])) return;
    if (statement.has_pattern) {
      if (!std::exchange(warned_of_patterns_, true)) graph_.warn(line_, "pattern rules are left out");
      return;
    }
    if (statement.has_variable) refuse("the rule uses a variable");
    if (statement.is_static_pattern) refuse("the rule uses a pattern");
    if (!statement.is_rule) throw data_error({input_.name(), line_}, "expected a rule, such as target: prerequisites");
    for (const std::string& name : statement.targets) {
      const Node target = graph_.add_node(name, line_);
      for (const std::string& before : statement.prerequisites) {
        if (before != ".WAIT") graph_.add_edge(graph_.add_node(before, line_), target, line_);
      }
    }
  }

  TextInput& input_;
  Graph& graph_;
  std::string text_;
  uint64_t line_ = 0;
  int open_definitions_ = 0;
  bool in_rule_ = false;
  bool warned_of_patterns_ = false;
};

}  // namespace

void read_makefile(TextInput& input, Graph& graph) { MakeReader(input, graph).read(); }

}  // namespace tu::tsort
