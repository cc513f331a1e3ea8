#include "sources/choice.h"

#include <fnmatch.h>

#include <algorithm>

#include "files/named_files.h"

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

static std::vector<bool> named_tasks(const TaskGraph& graph, const Strings& patterns, std::string_view option) {
  std::vector<bool> named(graph.size());
  for (const std::string& pattern : patterns) {
    if (const auto task = graph.find(pattern)) {
      named[*task] = true;
      continue;
    }
    bool any = false;
    std::vector<std::string_view> some;
    for (Node task = 0; task < graph.size(); ++task) {
      if (is_named_by(pattern, graph.name(task))) {
        named[task] = true;
        any = true;
      }
      if (some.size() < 10'000) some.push_back(graph.name(task));
    }
    if (any) continue;
    const std::vector<Node> makers = makers_of(graph.files(), pattern);
    for (const Node maker : makers) named[maker] = true;
    if (makers.empty())
      throw usage_error(sformat("{}: {} is no task{}", option, quote(pattern), suggestion(pattern, some)));
  }
  return named;
}

Choice choose(const TaskGraph& graph, const NamePatterns& patterns) {
  Choice choice{std::vector<bool>(graph.size(), true), named_tasks(graph, patterns.redo, "--redo")};
  if (patterns.only.empty() && patterns.skip.empty()) return choice;
  const Adjacency& successors = graph.successors();
  const Nodes order = topological_order(successors);
  if (!patterns.only.empty()) choice.wanted = named_tasks(graph, patterns.only, "--only");
  for (auto task = order.rbegin(); task != order.rend(); ++task) {
    if (std::ranges::any_of(successors[*task], [&](Node next) { return choice.wanted[next]; }))
      choice.wanted[*task] = true;
  }
  std::vector<bool> skipped = named_tasks(graph, patterns.skip, "--skip");
  for (const Node task : order) {
    if (!skipped[task]) continue;
    choice.wanted[task] = false;
    for (const Node next : successors[task]) skipped[next] = true;
  }
  return choice;
}

}  // namespace tu::run
