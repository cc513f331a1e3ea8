// DOT's grammar. What the nodes are called, and which way the arrows mean, is for read_dot to say.
#pragma once

#include <set>

#include "graph/adjacency.h"
#include "model/dot_lexer.h"

namespace tu::tsort {

struct DotGraph {
  struct Vertex {
    uint64_t line = 0;
    std::string label;
    bool has_html_label = false;
    bool is_ellipse = false;
    bool in_legend = false;  // CMake's
  };

  std::string name;
  uint64_t line = 0;
  bool directed = true;
  std::set<std::string> settings;  // the graph's own attributes and defaults, as "rankdir=RL"
  Names ids;
  std::vector<Vertex> vertices;  // by id
  Edges arrows;
  std::vector<uint64_t> arrow_lines;
};

class DotParser {
 public:
  static constexpr size_t kDeepestNesting = 100;

  DotParser(BufferedSource& source, Location start) : lexer_(source, start), file_(start.file), token_(lexer_.next()) {}

  // The next graph of the file, if there is one.
  std::optional<DotGraph> next_graph();
  bool saw_edge_comment() const { return lexer_.saw_edge_comment(); }

 private:
  using Members = std::vector<Node>;

  DotToken take();
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);
  std::string expect_id();
  [[noreturn]] void unexpected(std::string_view wanted) const;

  void statements(Members& members);
  void statement(Members& members);
  Members operand(const DotToken* first_id);
  Members subgraph();
  void attributes(std::span<const Node> vertices, bool are_defaults = false);

  DotLexer lexer_;
  std::string_view file_;
  DotToken token_;
  DotGraph graph_;
  Names subgraph_names_;
  std::vector<Members> subgraph_members_;
  size_t depth_ = 0;
  bool in_legend_ = false;
};

}  // namespace tu::tsort
