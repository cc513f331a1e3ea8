#include <set>

#include "algorithms/sorted.h"
#include "fuzzer.h"
#include "readers/readers.h"
#include "writers/writers.h"

namespace tu::tsort {
namespace {

// Each edge, and each node as an edge to nothing.
std::set<std::pair<std::string_view, std::string_view>> content_of(const Graph& graph) {
  std::set<std::pair<std::string_view, std::string_view>> content;
  for (Node node = 0; node < graph.names.size(); ++node) content.emplace(graph.names[node], "");
  for (const Edge& edge : graph.edges) content.emplace(graph.names[edge.from], graph.names[edge.to]);
  return content;
}

// A writer may refuse a graph. What it writes must read back the same.
void write_and_read_back(const Graph& graph, const Sorted& sorted, const std::string& format) {
  const Writer& writer = writer_for(format);
  if (sorted.cycles.size() > 0 && !writer.writes_cyclic_graphs) return;
  Output out(-1);  // so small a graph stays in the buffer
  try {
    writer.write({graph, sorted.levels, '\n'}, out);
  } catch (const Error&) {
    return;
  }
  Graph again;
  TextInput input = input_of(out.buffer());
  try {
    read_input(input, {.format = format}, again);
  } catch (const Error&) {
    require(false);
  }
  require(content_of(again) == content_of(graph));
}

}  // namespace
}  // namespace tu::tsort

void tu::fuzz(const std::string& target, const std::string& bytes) {
  using namespace tsort;
  Graph graph;
  TextInput input = input_of(bytes);
  // With no format, it is pairs, and the guessing as well.
  read_input(input, {.format = target == "pairs" ? "" : target == "edges" ? "csv" : target}, graph);
  Adjacency successors(graph.names.size(), graph.edges);
  Engine engine(Engine::Choice::queue, 1);
  const Sorted sorted = sort_graph(successors, graph.names, engine);
  require(sorted.levels.nodes.size() == graph.names.size());
  for (const char* format : {"pairs", "dot", "make", "tasks"}) write_and_read_back(graph, sorted, format);
}
