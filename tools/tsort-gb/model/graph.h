// The graph as it was read: names, edges in input order, and where things stood in the input.
#pragma once

#include <deque>
#include <string>

#include "error/error.h"
#include "graph/adjacency.h"
#include "task/file_links.h"
#include "text/units.h"

namespace tu::tsort {

// What a task stream said of a node.
struct TaskText {
  std::string_view json;  // empty if no task stream named it
  Micros time{-1};        // negative if unknown
};

constexpr size_t kLongestName = size_t{16} << 20;
constexpr const char* kNameTooLong = "a name is longer than the limit of 16 MiB";

struct Graph {
  // Places are kept for this many edges: nobody reads a larger input by eye.
  static constexpr size_t kLocatedEdges = 100'000;

  Names names;
  Edges edges;
  std::vector<Location> edge_places;                // of the first edges
  std::deque<std::string> files;                    // owns the names in the places
  LargeVector<TaskText> tasks;                      // by node; may be shorter than `names`
  std::vector<std::pair<Node, Location>> promised;  // prerequisites that were new to the graph
  bool only_tasks = true;
  bool is_measured = false;  // the times come from a log, so a node that has none weighs nothing
  Arena task_storage;
  FileLinks declared_files;  // until they have been turned into edges
  std::vector<std::string> warnings;
  bool only_pairs = true;  // so no name holds white space

  // Refuses a name that no output could hold.
  Node add_node(std::string_view name, uint64_t line) {
    if (name.empty()) throw data_error({files.back(), line}, "a name is empty");
    if (name.size() > kLongestName) throw data_error({files.back(), line}, kNameTooLong);
    if (name.find('\0') != std::string_view::npos)
      throw data_error({files.back(), line}, "a NUL byte cannot be part of a name");
    return names.intern(name);
  }
  void warn(uint64_t line, const std::string& text) {
    warnings.push_back(Location{files.back(), line}.text() + ": " + text);
  }

  void add_edge(Node from, Node to, uint64_t line) {
    if (edge_places.size() == edges.size() && edges.size() < kLocatedEdges) edge_places.push_back({files.back(), line});
    edges.push_back({from, to});
  }
  // An edge from each of `before` to each of `after`.
  void join(std::span<const Node> before, std::span<const Node> after, uint64_t line) {
    if (edges.size() + before.size() * after.size() > kMostItems)
      throw data_error({files.back(), line}, "more edges than the limit of 2147483647");
    for (const Node from : before) {
      for (const Node to : after) add_edge(from, to, line);
    }
  }
  TaskText task(Node node) const { return node < tasks.size() ? tasks[node] : TaskText{}; }
};

// Matches a graph's edges, taken in input order, with their places in its rows once repeats have been dropped.
class FirstOccurrences {
 public:
  explicit FirstOccurrences(const Adjacency& distinct)
      : rows_(distinct), next_(distinct.offsets().begin(), distinct.offsets().end()) {}

  // Nothing for an edge that has been seen before.
  std::optional<uint32_t> position_of(const Edge& edge) {
    uint32_t& next = next_[edge.from];
    if (next == rows_.offsets()[edge.from + 1] || rows_.targets()[next] != edge.to) return std::nullopt;
    return next++;
  }

 private:
  const Adjacency& rows_;
  LargeVector<uint32_t> next_;
};

// The target under which a Makefile of ours lists all the others. It is no node.
constexpr std::string_view kMakeGoal = ".tsort-gb-all";

}  // namespace tu::tsort
