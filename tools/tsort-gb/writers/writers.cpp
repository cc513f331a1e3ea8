#include "writers/writers.h"

#include <algorithm>
#include <array>

#include "io/gzip_reader.h"
#include "io/zstd_reader.h"
#include "json/json_reader.h"
#include "json/json_text.h"
#include "json/json_writer.h"
#include "model/dot_lexer.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

void put_name_at(const Document& document, size_t place, Output& out) {
  const Nodes& order = document.levels.nodes;
  const Names& names = document.graph.names;
  if (place + 32 < order.size()) {
    names.prefetch_view(order[place + 32]);
    names.prefetch_bytes(order[place + 16]);
  }
  out << names[order[place]];
}

void refuse_separators(const Document& document, const std::string& separators, std::string_view reason) {
  if (document.graph.only_pairs) return;
  refuse_names(
      document.graph, [&](std::string_view name) { return name.find_first_of(separators) != std::string_view::npos; },
      reason);
}

void write_names(const Document& document, Output& out) {
  check_names_fit_lines(document);
  for (size_t place = 0; place < document.levels.nodes.size(); ++place) {
    put_name_at(document, place, out);
    out << document.terminator;
  }
}

void write_levels(const Document& document, Output& out) {
  refuse_separators(document, {'\t', document.terminator}, "in a line of tab-separated names");
  size_t place = 0;
  for (const uint32_t end : document.levels.ends) {
    for (; place < end; ++place) {
      put_name_at(document, place, out);
      out << (place + 1 < end ? '\t' : document.terminator);
    }
  }
}

void write_tasks(const Document& document, Output& out) {
  const Graph& graph = document.graph;
  const Adjacency prerequisites = prerequisites_of(graph);
  std::string deps;
  for (const Node node : document.levels.nodes) {
    deps.clear();
    JsonWriter list(deps);
    list.begin_array();
    for (const Node before : prerequisites[node]) list.value(graph.names[before]);
    list.end_array();
    if (const std::string_view task = graph.task(node).json; !task.empty()) {
      out << with_member(task, "deps", deps);
    } else {
      JsonWriter(out.buffer()).begin_object().field("name", graph.names[node]).key("deps").raw(deps).end_object();
    }
    out << '\n';
  }
}

// Each edge once, in input order, so that the result sorts as its source did.
template <class Visit>
void each_distinct_edge(const Graph& graph, const Visit& visit) {
  Adjacency successors(graph.names.size(), graph.edges);
  successors.drop_repeats();
  FirstOccurrences first(successors);
  for (const Edge& edge : graph.edges) {
    if (first.position_of(edge)) visit(graph.names[edge.from], graph.names[edge.to]);
  }
}

void write_pairs(const Document& document, Output& out) {
  const Graph& graph = document.graph;
  refuse_names(
      graph,
      [](std::string_view name) {
        return name.find_first_of(" \t\n") != std::string_view::npos || name.ends_with('\r');
      },
      "as pairs, which white space separates; try --to tasks");
  bool has_brace = false;
  for (Node node = 0; node < graph.names.size(); ++node)
    has_brace = has_brace || graph.names[node].find('{') != std::string_view::npos;
  const auto signals_another_format = [has_brace](std::string_view name) {
    const auto opens = [name](std::string_view mark) { return trim(name).starts_with(mark); };
    return opens("\xEF\xBB\xBF") || opens("\xFF\xFE") || opens("\xFE\xFF") || opens(kZstdMagic) || opens(kGzipMagic) ||
           opens("{\"") || (has_brace && opens_dot_graph(std::string(name) + " {"));
  };
  refuse_names(graph, signals_another_format, "as pairs, which would be taken for another format; try --to tasks");

  std::vector<bool> has_edge(graph.names.size());
  for (const Edge& edge : graph.edges) {
    if (edge.from == edge.to)
      throw data_error(quote(graph.names[edge.from]) + " depends on itself, which pairs cannot say; try --to dot");
    has_edge[edge.from] = has_edge[edge.to] = true;
  }
  const auto put = [&out](std::string_view from, std::string_view to) { out << from << ' ' << to << '\n'; };
  each_distinct_edge(graph, put);
  for (const Node node : document.levels.nodes) {
    if (!has_edge[node]) put(graph.names[node], graph.names[node]);
  }
}

// DOT has no way to write an odd backslash before a quote, a newline or the end.
bool unwritable_in_dot(std::string_view name) {
  bool after_odd_backslash = false;
  for (const char c : name) {
    if (after_odd_backslash && (c == '"' || c == '\n')) return true;
    after_odd_backslash = c == '\\' && !after_odd_backslash;
  }
  return after_odd_backslash || name.find("\r\n") != std::string_view::npos;
}

void write_dot(const Document& document, Output& out) {
  refuse_names(document.graph, unwritable_in_dot, "in DOT; try --to tasks");
  const auto id = [](std::string_view name) { return '"' + replace_all(name, "\"", "\\\"") + '"'; };
  out << "digraph {\n";
  for (const Node node : document.levels.nodes) out << "  " << id(document.graph.names[node]) << ";\n";
  each_distinct_edge(document.graph, [&](std::string_view from, std::string_view to) {
    out << "  " << id(from) << " -> " << id(to) << ";\n";
  });
  out << "}\n";
}

constexpr std::array kWriters{
    Writer{"names", write_names, true}, Writer{"levels", write_levels, true}, Writer{"tasks", write_tasks, false},
    Writer{"pairs", write_pairs, true}, Writer{"dot", write_dot, true},       Writer{"make", write_make, true},
};

}  // namespace

void check_names_fit_lines(const Document& document) {
  refuse_separators(document, {document.terminator}, "on one line; use -0");
}

Adjacency prerequisites_of(const Graph& graph) {
  Adjacency prerequisites(graph.names.size(), graph.edges, Adjacency::Rows::predecessors);
  prerequisites.drop_repeats();
  return prerequisites;
}

void refuse_names(const Graph& graph, const std::function<bool(std::string_view)>& is_unwritable,
                  std::string_view reason) {
  for (Node node = 0; node < graph.names.size(); ++node) {
    if (is_unwritable(graph.names[node]))
      throw data_error(sformat("the name {} cannot be written {}", quote(graph.names[node]), reason));
  }
}

const Writer& writer_for(std::string_view format) {
  return *std::find_if(kWriters.begin(), kWriters.end(), [format](const Writer& w) { return w.format == format; });
}

std::vector<std::string> output_formats() {
  std::vector<std::string> formats;
  formats.reserve(kWriters.size());
  for (const Writer& writer : kWriters) formats.emplace_back(writer.format);
  return formats;
}

}  // namespace tu::tsort
