// The tokens of Graphviz's DOT language.
#pragma once

#include <string>
#include <string_view>

#include "error/error.h"
#include "io/source.h"

namespace tu::tsort {

struct DotToken {
  enum class Kind { end, word, string, symbol };
  Kind kind = Kind::end;
  std::string text;  // a string's, with its quotes and escapes undone
  uint64_t line = 0;
  bool is_html = false;

  bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
  bool is_keyword(std::string_view keyword) const;
  bool is_id() const;
};

class DotLexer {
 public:
  DotLexer(std::string_view text, Location start) : rest_(text), place_(start) {}

  // This one reads only as far as it has come, so a fault early in a large file is found at once.
  DotLexer(BufferedSource& source, Location start) : source_(&source), rest_(source.buffered()), place_(start) {}

  DotToken next();
  // Whether a comment like CMake's "// app -> base" has been passed.
  bool saw_edge_comment() const { return saw_edge_comment_; }

 private:
  DotToken scan();
  std::string_view take(size_t size);
  Error unclosed(std::string_view what);
  void skip_blanks_and_comments();
  void read_quoted(std::string& text);
  void read_html(std::string& text);

  BufferedSource* source_ = nullptr;  // while it has more than `rest_`
  std::string_view rest_;
  Location place_;
  bool saw_edge_comment_ = false;
};

// Whether the text opens with a graph's header, up to its brace.
bool opens_dot_graph(std::string_view text);
// Where the first line that opens a digraph starts; npos if none does.
size_t find_digraph(std::string_view text);

}  // namespace tu::tsort
