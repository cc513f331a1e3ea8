#include "readers/dot_parser.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "text/text.h"

namespace tu::tsort {

DotToken DotParser::take() { return std::exchange(token_, lexer_.next()); }

bool DotParser::accept(std::string_view symbol) {
  if (!token_.is(symbol)) return false;
  take();
  return true;
}

void DotParser::unexpected(std::string_view wanted) const {
  throw data_error({file_, token_.line},
                   sformat("expected {}, found {}", wanted,
                           token_.kind == DotToken::Kind::end ? "the end of the file" : quote(token_.text)));
}

void DotParser::expect(std::string_view symbol) {
  if (!accept(symbol)) unexpected(quote(symbol));
}

std::string DotParser::expect_id() {
  if (!token_.is_id()) unexpected("a name");
  return take().text;
}

std::optional<DotGraph> DotParser::next_graph() {
  if (token_.kind == DotToken::Kind::end) return std::nullopt;
  graph_ = DotGraph{.line = token_.line};
  subgraph_names_ = Names();
  subgraph_members_.clear();
  if (token_.is_keyword("strict")) take();
  if (!token_.is_keyword("digraph") && !token_.is_keyword("graph")) unexpected("'digraph'");
  graph_.directed = take().is_keyword("digraph");
  if (token_.is_id()) graph_.name = take().text;
  Members members;
  statements(members);
  accept(";");
  return std::move(graph_);
}

void DotParser::statements(Members& members) {
  expect("{");
  while (!accept("}")) {
    if (!accept(";")) statement(members);
    if (depth_ == 0) members.clear();  // the whole graph is never the end of an edge
  }
}

void DotParser::statement(Members& members) {
  if (token_.is_keyword("node") || token_.is_keyword("edge") || token_.is_keyword("graph")) {
    take();
    if (!token_.is("[")) unexpected("'['");
    return attributes({}, true);
  }
  std::optional<DotToken> first_id;
  if (token_.is_id()) {
    first_id = take();
    if (accept("=")) {
      const std::string value = expect_id();
      if (depth_ == 0) graph_.settings.insert(sformat("{}={}", first_id->text, value));
      return;
    }
  }
  Members tails = operand(first_id ? &*first_id : nullptr);
  members.insert(members.end(), tails.begin(), tails.end());
  bool is_edge = false;
  while (token_.is("->") || token_.is("--")) {
    if (token_.is("->") != graph_.directed)
      unexpected(graph_.directed ? "'->' in a digraph" : "'--' in an undirected graph");
    const uint64_t line = take().line;
    Members heads = operand(nullptr);
    members.insert(members.end(), heads.begin(), heads.end());
    if (graph_.arrows.size() + tails.size() * heads.size() > kMostItems)
      throw data_error({file_, line}, "more edges than the limit of 2147483647");
    for (const Node tail : tails) {
      for (const Node head : heads) graph_.arrows.push_back({tail, head});
    }
    graph_.arrow_lines.resize(graph_.arrows.size(), line);
    tails = std::move(heads);
    is_edge = true;
  }
  attributes(first_id && !is_edge ? tails : Members());
}

// A subgraph, or nodes with commas between them, each perhaps with a port.
DotParser::Members DotParser::operand(const DotToken* first_id) {
  if (first_id == nullptr && (token_.is("{") || token_.is_keyword("subgraph"))) return subgraph();
  Members nodes;
  do {
    const bool given = first_id != nullptr && nodes.empty();
    const uint64_t line = given ? first_id->line : token_.line;
    nodes.push_back(graph_.ids.intern(given ? first_id->text : expect_id()));
    if (graph_.vertices.size() < graph_.ids.size()) graph_.vertices.push_back({.line = line, .in_legend = in_legend_});
    for (int part = 0; part < 2 && accept(":"); ++part) expect_id();
  } while (accept(","));
  return nodes;
}

DotParser::Members DotParser::subgraph() {
  if (++depth_ > kDeepestNesting) throw data_error({file_, token_.line}, "subgraphs nest deeper than the limit of 100");
  std::optional<std::string> name;
  if (token_.is_keyword("subgraph")) {
    take();
    if (token_.is_id()) name = take().text;
  }
  const bool was_in_legend = std::exchange(in_legend_, in_legend_ || name == "clusterLegend");
  // A subgraph that is opened again keeps its nodes.
  const Node number = name ? subgraph_names_.intern(*name) : kNoNode;
  subgraph_members_.resize(subgraph_names_.size());
  Members members = name ? subgraph_members_[number] : Members();
  if (!name || token_.is("{")) statements(members);
  std::unordered_set<Node> seen;
  std::erase_if(members, [&seen](Node node) { return !seen.insert(node).second; });
  if (name) subgraph_members_[number] = members;
  in_legend_ = was_in_legend;
  --depth_;
  return members;
}

void DotParser::attributes(std::span<const Node> vertices, bool are_defaults) {
  while (accept("[")) {
    while (!accept("]")) {
      const std::string key = expect_id();
      const bool has_value = accept("=");
      const bool is_html = has_value && token_.is_html;
      const std::string value = has_value ? expect_id() : "";
      if (are_defaults && depth_ == 0) graph_.settings.insert(sformat("{}={}", key, value));
      for (const Node node : vertices) {
        if (key == "label") graph_.vertices[node].label = value;
        if (key == "label") graph_.vertices[node].has_html_label = is_html;
        if (key == "shape") graph_.vertices[node].is_ellipse = value == "ellipse";
      }
      if (!accept(",")) accept(";");
    }
  }
}

}  // namespace tu::tsort
