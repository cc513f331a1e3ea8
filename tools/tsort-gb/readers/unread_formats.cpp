// Graph formats that have no reader. Their words would pass for pairs, so they are known by their first lines.
#include <algorithm>

#include "model/dot_lexer.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

// Past blank lines, comments, and Mermaid's front matter and directives.
std::string_view take_statement(std::string_view& text) {
  bool in_front_matter = false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line == "---") {
      in_front_matter = !in_front_matter;
    } else if (line.starts_with("%%{") && !mentions(line, {"}%%"})) {
      while (!text.empty() && !mentions(take_line(text), {"}%%"})) {
      }
    } else if (!in_front_matter && !line.empty() && !line.starts_with("%%") && line[0] != '#' && line != "```") {
      return line;
    }
  }
  return "";
}

bool has_links(std::string_view text) { return mentions(text, {"-->", " --- ", "==>", "-.->", "->>"}); }

bool has_direction(std::span<const std::string_view> words) {
  return words.size() > 1 &&
         is_one_of(words[1].substr(0, words[1].find_first_of(";:")), {"TB", "TD", "BT", "LR", "RL"});
}

bool names_diagram(std::string_view word) {
  if (word.ends_with(':')) word.remove_suffix(1);
  if (word.ends_with("-beta") || word.ends_with("-v2") || word.ends_with("-elk"))
    word = word.substr(0, word.rfind('-'));
  return is_one_of(word, {"graph",
                          "flowchart",
                          "sequenceDiagram",
                          "classDiagram",
                          "stateDiagram",
                          "erDiagram",
                          "requirementDiagram",
                          "gitGraph",
                          "C4Context",
                          "C4Container",
                          "C4Component",
                          "C4Dynamic",
                          "C4Deployment",
                          "architecture",
                          "block",
                          "gantt",
                          "journey",
                          "kanban",
                          "mindmap",
                          "packet",
                          "pie",
                          "quadrantChart",
                          "radar",
                          "sankey",
                          "timeline",
                          "treemap",
                          "xychart",
                          "zenuml"});
}

// "graph TD" is a pair and "pie" is a name, so what follows must be laid out as pairs are not.
bool opens_chart(std::string_view line, std::string_view rest) {
  constexpr size_t kOpening = 1024;
  if (!names_diagram({line.begin(), std::ranges::find_if(line, is_blank)})) return false;
  const auto words = words_of(line);
  if (words.size() > 1 && !has_direction(words)) return false;
  rest = rest.substr(0, kOpening);
  if (has_links(rest)) return true;
  const std::string_view next = take_statement(rest);
  const size_t count = words_of(next).size();
  if (count == 0) return false;
  if (words[0].starts_with("gitGraph") && next.starts_with("commit")) return true;
  if (words.size() == 2) return count != 2 && next.find_first_of("[({") != std::string_view::npos;
  // A lone name leaves its partner to the next line, so pairs may be broken anywhere, but seldom after these words.
  return (count > 1 && mentions(words[0], {"Diagram", "Chart", "C4", "-beta"})) || next.starts_with("title ");
}

bool is_mermaid(std::string_view head, std::span<const std::string_view> words) {
  if (words[0] == "```mermaid" || mentions(head, {"\n```mermaid", "<pre class=\"mermaid\""})) return true;
  if (is_one_of(words[0], {"flowchart", "flowchart-elk"}) && (has_direction(words) || has_links(head))) return true;
  if (words[0] == "graph" && (has_direction(words) || words.size() == 1) && has_links(head)) return true;
  if (is_one_of(words[0], {"stateDiagram", "stateDiagram-v2", "sequenceDiagram", "classDiagram"}) && has_links(head))
    return true;
  const std::string_view first = take_statement(head);
  if (opens_chart(first, head)) return true;
  // Snakemake prints its progress before its flowchart.
  for (const std::string_view heading : {"flowchart ", "graph "}) {
    for (size_t at = head.find(heading); at != std::string_view::npos; at = head.find(heading, at + 1)) {
      if (at > 0 && head[at - 1] != '\n') continue;
      std::string_view rest = head.substr(at);
      const std::string_view line = take_line(rest);
      if (opens_chart(line, rest)) return true;
    }
  }
  return false;
}

}  // namespace

std::string_view unread_format(std::string_view head, std::string_view extension) {
  std::string_view rest = head;
  const std::string_view line = take_statement(rest);
  if (line.empty() || line[0] == '{' || opens_dot_graph(head) || holds_make_database(head)) return "";
  const auto words = words_of(line);
  if (is_one_of(extension, {"mmd", "mermaid"}) || is_mermaid(head, words)) return "a Mermaid chart";
  if (line[0] == '<' && mentions(head, {"<graphml"})) return "GraphML";
  if (line[0] == '<' && mentions(head, {"<gexf"})) return "GEXF";
  if (line[0] == '<' && mentions(head, {"<adag"})) return "a Pegasus DAX";
  if (line.starts_with("<?xml ")) return "XML";
  if (lower_case(line).starts_with("<!doctype html") || words[0] == "<html>") return "HTML";
  if (words[0] == "@startuml") return "PlantUML";
  if (words[0] == "cwlVersion:" || mentions(head, {"\ncwlVersion: "})) return "a CWL workflow";
  if (lower_case(words[0]) == "*vertices") return "a Pajek network";
  if (is_one_of(words[0], {"graph", "Creator"}) && mentions(head, {"node [", "node\n  ["})) return "GML";
  return "";
}

}  // namespace tu::tsort
