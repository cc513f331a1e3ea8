#include "graphs/choice.h"

#include <fnmatch.h>

#include <algorithm>

#include "files/named_files.h"
#include "sys/paths.h"

namespace tu::run {

bool is_named_by(const std::string& pattern, std::string_view name) {
  return pattern == name || fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::vector<Node> makers_of(const FileLinks& files, const std::string& path) {
  if (path.empty()) return {};
  const std::string key = file_key("", path);
  if (const auto output = files.output_around(key)) {
    const bool is_inside_a_file = files.key(*output) != key && is_regular_file(std::string(files.key(*output)));
    return is_inside_a_file ? std::vector<Node>() : std::vector{files.maker(*output)};
  }
  const std::string pattern = pattern_key("", path);
  std::vector<Node> makers;
  for (Node output = 0; output < files.outputs(); ++output) {
    if (matches_pattern(pattern, std::string(files.key(output)))) makers.push_back(files.maker(output));
  }
  return makers;
}

static std::vector<bool> named_tasks(const TaskGraph& graph, const Strings& patterns, std::string_view option,
                                     std::string& unmatched) {
  std::vector<bool> named(graph.size());
  for (const std::string& pattern : patterns) {
    if (const auto task = graph.find(pattern)) {
      named[*task] = true;
      continue;
    }
    bool any = false;
    std::vector<std::string_view> some;
    for (Node task = 0; task < graph.size(); ++task) {
      if (graph.is_dropped(task)) continue;
      if (is_named_by(pattern, graph.name(task))) {
        named[task] = true;
        any = true;
      }
      if (some.size() < 10'000) some.push_back(graph.name(task));
    }
    if (any) continue;
    const std::vector<Node> makers = makers_of(graph.files(), pattern);
    for (const Node maker : makers) named[maker] = true;
    if (makers.empty() && unmatched.empty())
      unmatched = sformat("{}: {} is no task{}", option, quote(pattern), suggestion(pattern, some));
  }
  return named;
}

// A task that makes a subgraph stands for the subgraph's tasks too.
static std::vector<bool> wanted_tasks(const TaskGraph& graph, const Strings& only, std::string& unmatched) {
  std::vector<bool> wanted = named_tasks(graph, only, "--only", unmatched);
  for (Node task = 0; task < graph.size(); ++task) {
    if (const Node maker = graph.nesting().maker_of(task); maker != kNoNode && wanted[maker]) wanted[task] = true;
  }
  for (const Node maker : unmatched.empty() ? std::vector<Node>() : graph.makers_of_unknown_subgraphs())
    wanted[maker] = true;
  return wanted;
}

Choice choose(const TaskGraph& graph, const NamePatterns& patterns) {
  Choice choice{std::vector<bool>(graph.size(), true)};
  if (!patterns.only.empty()) choice.wanted = wanted_tasks(graph, patterns.only, choice.unmatched);
  choice.redo = named_tasks(graph, patterns.redo, "--redo", choice.unmatched);
  for (Node task = 0; task < graph.size() && !graph.subgraphs().empty(); ++task) {
    if (graph.is_dropped(task)) choice.wanted[task] = false;
  }
  if (patterns.only.empty() && patterns.skip.empty()) return choice;
  const Adjacency& successors = graph.successors();
  const Nodes order = topological_order(successors);
  for (auto task = order.rbegin(); task != order.rend(); ++task) {
    if (std::ranges::any_of(successors[*task], [&](Node next) { return choice.wanted[next]; }))
      choice.wanted[*task] = true;
  }
  std::vector<bool> skipped = named_tasks(graph, patterns.skip, "--skip", choice.unmatched);
  for (const Node task : order) {
    if (!skipped[task]) continue;
    choice.wanted[task] = false;
    for (const Node next : successors[task]) skipped[next] = true;
  }
  return choice;
}

void Choice::refuse_unmatched(const TaskGraph& graph) const {
  if (!unmatched.empty() && graph.makers_of_unknown_subgraphs().empty()) throw usage_error(unmatched);
}

}  // namespace tu::run
