// Makes a dependency graph of a drawing, knowing the habits of ninja, CMake, Snakemake, Bazel and Terraform.
#include <algorithm>
#include <unordered_map>

#include "readers/dot_parser.h"
#include "readers/html_label.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

std::string_view without_number(std::string_view id) { return id.substr(0, id.find_last_not_of("0123456789") + 1); }

// Whether the ids are only serial numbers (7, node7) or pointers, and so no names.
bool has_opaque_ids(const DotGraph& dot) {
  std::optional<std::string_view> stem;
  for (Node node = 0; node < dot.ids.size(); ++node) {
    const std::string_view id = dot.ids[node];
    if (dot.vertices[node].in_legend || id.starts_with("0x")) continue;
    if (!stem) stem = without_number(id);
    if (without_number(id) != *stem || id == *stem) return false;
  }
  return true;
}

bool is_from_cmake(const DotGraph& dot, bool saw_edge_comment) {
  if (const auto legend = dot.ids.find("legendNode0")) return dot.vertices[*legend].in_legend;
  // The file for a single target has no legend.
  return saw_edge_comment && dot.ids.size() > 0 && without_number(dot.ids[0]) == "node" && has_opaque_ids(dot) &&
         !dot.vertices[0].label.empty();
}

bool all_ids_start_with(const DotGraph& dot, std::initializer_list<std::string_view> prefixes) {
  for (Node node = 0; node < dot.ids.size(); ++node) {
    if (std::ranges::none_of(prefixes, [&](std::string_view prefix) { return dot.ids[node].starts_with(prefix); }))
      return false;
  }
  return true;
}

// A query's graph of targets, or the graph of modules, in which the main one is <root>.
bool is_from_bazel(const DotGraph& dot) {
  return dot.name == "mygraph" && (all_ids_start_with(dot, {"//", "@"}) || dot.ids.find("<root>"));
}

// The graph of a plan's operations, or since version 1.7 that of the resources alone.
bool is_from_terraform(const DotGraph& dot) {
  if (dot.settings.contains("newrank=true") && dot.ids.size() > 0 && dot.ids[0].starts_with("[root] ")) return true;
  // Graphviz's tools add settings of their own. A person might choose these three too, but a resource is TYPE.NAME.
  const std::set<std::string> own{"rankdir=RL", "shape=rect", "fontname=sans-serif"};
  if (dot.name != "G" || !std::ranges::includes(dot.settings, own)) return false;
  for (Node node = 0; node < dot.ids.size(); ++node) {
    if (!mentions(dot.ids[node], {"."})) return false;
  }
  return true;
}

// Bazel draws the targets that have the same edges as one vertex, with a line for each.
void add_bazel_drawing(const DotGraph& dot, bool backward, Graph& graph) {
  std::vector<std::vector<Node>> targets(dot.ids.size());
  for (Node id = 0; id < dot.ids.size(); ++id) {
    const uint64_t line = dot.vertices[id].line;
    const std::string lines = replace_all(dot.ids[id], "\\n", "\n");
    for (const std::string_view name : split(lines, '\n')) {
      if (name.starts_with("...")) {
        throw data_error({graph.files.back(), line},
                         "Bazel has merged targets and left some out; query with --nograph:factored");
      }
      targets[id].push_back(graph.add_node(name, line));
    }
  }
  for (size_t i = 0; i < dot.arrows.size(); ++i) {
    const auto& tails = targets[dot.arrows[i].from];
    const auto& heads = targets[dot.arrows[i].to];
    graph.join(backward ? heads : tails, backward ? tails : heads, dot.arrow_lines[i]);
  }
}

// A label's line breaks become spaces. CMake puts a target's aliases on the lines after its name.
std::string label_text(std::string_view label, std::string_view id, bool first_line_only) {
  std::string text;
  for (size_t i = 0; i < label.size(); ++i) {
    const char escaped = label[i] == '\\' && i + 1 < label.size() ? label[++i] : '\0';
    if (escaped == 'n' || escaped == 'l' || escaped == 'r' || label[i] == '\n') {
      if (first_line_only) break;
      text += ' ';
    } else {
      text.append(escaped == 'N' ? id : label.substr(i, 1));
    }
  }
  return std::string(trim(text));
}

// Empty for a vertex that is no node. Where two would share a name, each gets its id as well.
std::vector<std::string> node_names(const DotGraph& dot, bool by_label, bool from_ninja, bool from_cmake,
                                    std::string_view file) {
  std::vector<std::string> names(dot.ids.size());
  std::unordered_map<std::string, size_t> uses;
  for (Node node = 0; node < names.size(); ++node) {
    const DotGraph::Vertex& vertex = dot.vertices[node];
    if ((from_cmake && vertex.in_legend) || (from_ninja && vertex.is_ellipse)) continue;
    if (by_label && vertex.has_html_label) {
      names[node] = html_label_text(vertex.label);
    } else if (by_label) {
      names[node] = from_ninja ? vertex.label : label_text(vertex.label, dot.ids[node], from_cmake);
    }
    if (names[node].empty()) names[node] = dot.ids[node];
    if (names[node].empty()) throw data_error({file, vertex.line}, "a name is empty");
    if (by_label) ++uses[names[node]];
  }
  for (Node node = 0; by_label && node < names.size(); ++node) {
    if (names[node].empty() || uses[names[node]] == 1) continue;
    do {
      names[node] += sformat("#{}", dot.ids[node]);
    } while (!uses.emplace(names[node], 2).second);
  }
  return names;
}

void add_drawing(const DotGraph& dot, bool saw_edge_comment, const ReadOptions& options, Graph& graph) {
  if (!dot.directed && !dot.arrows.empty() && !options.backward) {
    throw data_error({graph.files.back(), dot.line},
                     "an undirected graph gives no order; say --direction forward to read a -- b as a before b");
  }
  if (is_from_bazel(dot)) return add_bazel_drawing(dot, options.backward.value_or(true), graph);
  const bool from_ninja = dot.name == "ninja" && has_opaque_ids(dot);
  const bool from_cmake = is_from_cmake(dot, saw_edge_comment);
  const bool backward = options.backward.value_or(from_cmake || is_from_terraform(dot));
  const std::vector<std::string> names =
      node_names(dot, options.labels.value_or(has_opaque_ids(dot)), from_ninja, from_cmake, graph.files.back());
  Nodes nodes(names.size(), kNoNode);
  for (Node id = 0; id < names.size(); ++id) {
    if (!names[id].empty()) nodes[id] = graph.add_node(names[id], dot.vertices[id].line);
  }

  // One of ninja's rules stands between its inputs and its outputs, and is passed straight through.
  const Adjacency outputs = from_ninja ? Adjacency(dot.ids.size(), dot.arrows) : Adjacency();
  for (size_t i = 0; i < dot.arrows.size(); ++i) {
    const Edge& arrow = dot.arrows[i];
    const Node tail = nodes[arrow.from];
    for (const Node id : from_ninja&& nodes[arrow.to] == kNoNode ? outputs[arrow.to] : std::span(&arrow.to, 1)) {
      const Node head = nodes[id];
      if (tail != kNoNode && head != kNoNode)
        graph.add_edge(backward ? head : tail, backward ? tail : head, dot.arrow_lines[i]);
    }
  }
}

}  // namespace

void read_dot(TextInput& input, const ReadOptions& options, Graph& graph) {
  std::string_view text = input.bytes().peek(kMiB);
  if (!opens_dot_graph(text) && find_digraph(text) == std::string_view::npos) text = input.rest();
  uint64_t first_line = 1;
  if (const size_t start = opens_dot_graph(text) ? std::string_view::npos : find_digraph(text);
      start != std::string_view::npos) {
    first_line = line_at(text, start);
    graph.warn(1, sformat("skipped {} before the graph", counted(first_line - 1, "line")));
    input.bytes().consume(start);
  }
  DotParser parser(input.bytes(), {graph.files.back(), first_line});
  while (const auto dot = parser.next_graph()) add_drawing(*dot, parser.saw_edge_comment(), options, graph);
}

}  // namespace tu::tsort
