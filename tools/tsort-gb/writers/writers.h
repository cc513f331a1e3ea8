// One writer for each output format. A writer refuses, before it writes anything, a name that would not
// read back the same.
#pragma once

#include <functional>

#include "graph/cycles.h"
#include "io/output.h"
#include "model/graph.h"

namespace tu::tsort {

struct Document {
  const Graph& graph;
  const Groups& levels;
  char terminator;  // of a name or a level
};

struct Writer {
  std::string_view format;
  void (*write)(const Document&, Output&);
  bool writes_cyclic_graphs;
};

const Writer& writer_for(std::string_view format);
std::vector<std::string> output_formats();

void write_make(const Document& document, Output& out);

// A line for each node, greatest amount first and then by name. Where the graph is measured, amounts are microseconds.
void write_impact(const Graph& graph, std::span<const int64_t> amounts, char terminator, Output& out);

void check_names_fit_lines(const Document& document);

// For the writers.
Adjacency prerequisites_of(const Graph& graph);
// Throws for the first name that `is_unwritable`; `reason` finishes "cannot be written ...".
void refuse_names(const Graph& graph, const std::function<bool(std::string_view)>& is_unwritable,
                  std::string_view reason);

}  // namespace tu::tsort
