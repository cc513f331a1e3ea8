#include "model/dot_lexer.h"

#include <algorithm>

#include "text/text.h"

namespace tu::tsort {
namespace {

bool in_word(char c) { return is_letter(c) || is_digit(c) || c == '_' || (c & 0x80) != 0; }

}  // namespace

bool DotToken::is_keyword(std::string_view keyword) const {
  return kind == Kind::word && text.size() == keyword.size() && lower_case(text) == keyword;
}

bool DotToken::is_id() const {
  if (kind != Kind::word) return kind == Kind::string;
  return text.size() > 8 || !is_one_of(lower_case(text), {"node", "edge", "graph", "digraph", "subgraph", "strict"});
}

std::string_view DotLexer::take(size_t size) {
  const std::string_view taken = rest_.substr(0, size);
  place_.line += static_cast<uint64_t>(std::count(taken.begin(), taken.end(), '\n'));
  rest_.remove_prefix(taken.size());
  return taken;
}

Error DotLexer::unclosed(std::string_view what) {
  rest_ = {};
  return data_error(place_, sformat("{} is not closed", what));
}

void DotLexer::skip_blanks_and_comments() {
  for (;;) {
    take(rest_.find_first_not_of(" \t\r\n"));
    if (rest_.starts_with("//") || rest_.starts_with('#')) {
      saw_edge_comment_ = take(rest_.find('\n')).find(" -> ") != std::string_view::npos || saw_edge_comment_;
    } else if (rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) throw unclosed("a comment");
      take(end + 2);
    } else if (rest_.starts_with("\xEF\xBB\xBF")) {  // of a file joined on with cat
      take(3);
    } else {
      return;
    }
  }
}

// Only \" and a backslash before a line end are escapes. A pair of backslashes stays, and quotes nothing.
void DotLexer::read_quoted(std::string& text) {
  const Location start = place_;
  take(1);
  for (;;) {
    text.append(take(rest_.find_first_of("\"\\\r")));
    if (rest_.empty()) throw data_error(start, "a string is not closed");
    if (rest_[0] == '"') break;
    if (rest_.starts_with("\\\"") || rest_.starts_with("\r\n")) {
      text += take(2)[1];
    } else if (rest_.starts_with("\\\n") || rest_.starts_with("\\\r\n")) {
      take(rest_.find('\n') + 1);
    } else {
      text.append(take(rest_.starts_with("\\\\") ? 2 : 1));
    }
  }
  take(1);
}

void DotLexer::read_html(std::string& text) {
  size_t end = 1;
  for (size_t depth = 1; depth > 0; ++end) {
    if (end == rest_.size()) throw unclosed("an HTML string");
    if (rest_[end] == '<') ++depth;
    if (rest_[end] == '>') --depth;
  }
  text = take(end).substr(1, end - 2);
}

// A token that reaches the end of what has been read may go on, or may fail only for that. It is then scanned again.
DotToken DotLexer::next() {
  constexpr size_t kLookAhead = 4;
  while (source_ != nullptr) {
    const DotLexer before = *this;
    try {
      DotToken token = scan();
      if (rest_.size() >= kLookAhead) return token;
    } catch (const Error&) {
      if (rest_.size() >= kLookAhead) throw;
    }
    *this = before;
    source_->consume(source_->buffered().size() - rest_.size());
    const size_t wanted = 2 * rest_.size() + BufferedSource::kBlock;
    rest_ = source_->peek(wanted);
    if (rest_.size() < wanted) source_ = nullptr;
  }
  return scan();
}

DotToken DotLexer::scan() {
  skip_blanks_and_comments();
  DotToken token{.line = place_.line};
  if (rest_.empty()) return token;
  const char c = rest_[0];
  const size_t sign = c == '-' ? 1 : 0;
  token.kind = DotToken::Kind::string;
  if (c == '"') {
    read_quoted(token.text);
    for (skip_blanks_and_comments(); rest_.starts_with('+'); skip_blanks_and_comments()) {
      take(1);
      skip_blanks_and_comments();
      if (!rest_.starts_with('"')) throw data_error(place_, "expected a quoted string after +");
      read_quoted(token.text);
    }
  } else if (c == '<') {
    read_html(token.text);
    token.is_html = true;
  } else if (rest_.size() > sign && (is_digit(rest_[sign]) || rest_[sign] == '.')) {
    token.text = take(rest_.find_first_not_of("0123456789.", sign));
    // Graphviz would warn, and make two nodes of it.
    if ((!rest_.empty() && in_word(rest_[0])) || token.text.find_first_of("0123456789") == std::string::npos ||
        std::count(token.text.begin(), token.text.end(), '.') > 1) {
      throw data_error(place_, "a name that holds a dot or starts with a digit, and is no number, needs quotes");
    }
  } else if (in_word(c)) {
    token.kind = DotToken::Kind::word;
    token.text = take(static_cast<size_t>(std::find_if_not(rest_.begin(), rest_.end(), in_word) - rest_.begin()));
    if (rest_.size() > 1 && (rest_[0] == '.' || rest_[0] == '-') && is_digit(rest_[1])) {
      throw data_error(place_, "a name that holds a dot or a hyphen needs quotes");
    }
  } else {
    token.kind = DotToken::Kind::symbol;
    token.text = take(rest_.starts_with("->") || rest_.starts_with("--") ? 2 : 1);
  }
  return token;
}

bool opens_dot_graph(std::string_view text) {
  try {
    DotLexer lexer(text, {});
    DotToken token = lexer.next();
    if (token.is_keyword("strict")) token = lexer.next();
    if (!token.is_keyword("digraph") && !token.is_keyword("graph")) return false;
    token = lexer.next();
    return (token.is_id() ? lexer.next() : token).is("{");
  } catch (const Error&) {
    return false;
  }
}

size_t find_digraph(std::string_view text) {
  if (text.find('{') == std::string_view::npos) return std::string_view::npos;
  for (size_t at = text.find("digraph"); at != std::string_view::npos; at = text.find("digraph", at + 1)) {
    constexpr size_t kLongestHeader = 1024;
    const size_t from = at - std::min<size_t>(at, 64);
    const size_t line_start = from + text.substr(from, at - from).rfind('\n') + 1;
    if (is_one_of(trim(text.substr(line_start, at - line_start)), {"", "strict"}) &&
        opens_dot_graph(text.substr(at, kLongestHeader))) {
      return line_start;
    }
  }
  return std::string_view::npos;
}

}  // namespace tu::tsort
