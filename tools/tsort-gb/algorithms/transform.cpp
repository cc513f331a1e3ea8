#include "algorithms/transform.h"

#include "algorithms/queries.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

// `keep` sees the edges in input order.
template <class Keep>
void filter_edges(Graph& graph, const Keep& keep) {
  size_t kept = 0;
  size_t located = 0;
  for (size_t i = 0; i < graph.edges.size(); ++i) {
    if (!keep(graph.edges[i])) continue;
    if (i < graph.edge_places.size()) graph.edge_places[located++] = graph.edge_places[i];
    graph.edges[kept++] = graph.edges[i];
  }
  graph.edges.resize(kept);
  graph.edge_places.resize(located);
}

void filter_nodes(Graph& graph, const std::vector<bool>& keep) {
  filter_edges(graph, [&keep](const Edge& edge) { return keep[edge.from] && keep[edge.to]; });
  Arena storage;
  LargeVector<std::string_view> names;
  LargeVector<TaskText> tasks;
  Nodes renumbered(keep.size());
  for (Node node = 0; node < keep.size(); ++node) {
    if (!keep[node]) continue;
    renumbered[node] = static_cast<Node>(names.size());
    names.push_back(storage.keep(graph.names[node]));
    if (node < graph.tasks.size()) tasks.push_back(graph.tasks[node]);
  }
  for (Edge& edge : graph.edges) edge = {renumbered[edge.from], renumbered[edge.to]};
  graph.names = Names(std::move(names), std::move(storage));
  graph.tasks = std::move(tasks);
}

// One scan is quicker than building the index of a large graph for a few look-ups.
Node node_called(const Graph& graph, const std::string& name) {
  std::vector<std::string_view> some;
  for (Node node = 0; node < graph.names.size(); ++node) {
    if (graph.names[node] == name) return node;
    if (some.size() < 10'000) some.push_back(graph.names[node]);
  }
  throw data_error("no node is called " + quote(name) + suggestion(name, some));
}

}  // namespace

void reverse_edges(Graph& graph) {
  for (Edge& edge : graph.edges) std::swap(edge.from, edge.to);
}

void keep_neighbourhood(Graph& graph, const Neighbourhood& around, Engine& engine) {
  std::vector<bool> reached(graph.names.size());
  const auto search = [&](const std::vector<std::string>& names, Adjacency::Rows rows) {
    if (names.empty()) return;
    Nodes starts;
    for (const std::string& name : names) {
      const auto indexed = names.size() > 16 ? graph.names.find(name) : std::nullopt;
      starts.push_back(indexed ? *indexed : node_called(graph, name));
    }
    Adjacency edges(graph.names.size(), graph.edges, rows, engine.threads());
    edges.drop_repeats();
    reach(edges, starts, around.depth ? static_cast<size_t>(*around.depth) : SIZE_MAX, engine, reached);
  };
  search(around.ancestors_of, Adjacency::Rows::predecessors);
  search(around.descendants_of, Adjacency::Rows::successors);
  filter_nodes(graph, reached);
}

void keep_needed_edges(Graph& graph, Adjacency& successors, const Groups& levels, Engine& engine) {
  successors.drop_repeats();
  const std::vector<bool> redundant = redundant_edges(successors, levels, engine);
  FirstOccurrences first(successors);
  filter_edges(graph, [&](const Edge& edge) {
    const auto position = first.position_of(edge);
    return position && !redundant[*position];
  });
}

LargeVector<int64_t> times_of(const Graph& graph, Micros if_unknown) {
  LargeVector<int64_t> times(graph.names.size());
  for (Node node = 0; node < times.size(); ++node) {
    const Micros time = graph.task(node).time;
    times[node] = (time.count() < 0 ? if_unknown : time).count();
  }
  return times;
}

void keep_critical_path(Graph& graph, Adjacency& successors, const Groups& levels, Engine& engine) {
  successors.drop_repeats();
  const LargeVector<int64_t> weights = times_of(graph, std::chrono::seconds(graph.is_measured ? 0 : 1));
  const Nodes path = critical_path(successors, levels, weights, engine);
  std::vector<bool> on_path(weights.size());
  Nodes next(weights.size(), kNoNode);
  for (size_t i = 0; i < path.size(); ++i) {
    on_path[path[i]] = true;
    if (i > 0) next[path[i - 1]] = path[i];
  }
  filter_edges(graph, [&next](const Edge& edge) { return next[edge.from] == edge.to; });
  filter_nodes(graph, on_path);
}

}  // namespace tu::tsort
