// A run's graph, as far as it is known. It grows as the subgraphs that its tasks make are joined to it.
#pragma once

#include "graphs/choice.h"
#include "schedule/dependencies.h"

namespace tu::run {

// Says what a task needs of the run's capacity, and throws a data error if the task could never run.
using NeedsOf = std::function<Amounts(const Task&)>;
inline Amounts no_needs(const Task& /*task*/) { return {}; }

inline Estimate estimate_of(const Task& task, const NeedsOf& needs_of) {
  return {needs_of(task), task.resources.time.value_or(Micros(-1))};
}

// The settings that apply to the tasks of a subgraph as they do to the graph's own.
struct GraphRules {
  // The defaults that --graph's options give. The options of a list describe its own tasks, and are no defaults.
  std::optional<Task> defaults;
  std::optional<int> most_cpus;
  NamePatterns patterns;
  NeedsOf needs_of = no_needs;
  std::string log;  // no output may hold the log
};

struct KnownGraph {
  // The estimates for the newest tasks, until a GraphSource takes them.
  std::vector<Estimate> estimates;
  TaskGraph graph;
  Choice choice;
  GraphRules rules;

  struct Joined {
    std::vector<Node> makers;              // whose subgraphs are new, or are not as they were
    std::map<Node, std::string> problems;  // by maker, for the subgraphs that are refused
  };
  // Reads the subgraphs that these tasks have made. If a subgraph is refused, none of its tasks joins the graph.
  Joined join_subgraphs(const std::vector<Node>& makers);
};

}  // namespace tu::run
