// A task stream. Each task's text is kept, so that it can be written again with every key.
#include "readers/readers.h"
#include "task/task_reader.h"
#include "text/text.h"

namespace tu::tsort {

void read_tasks(TextInput& input, const ReadOptions& /*options*/, Graph& graph) {
  read_task_lines(input, [&](const Json& object, std::string_view text) {
    const Task task = parse_task_outline(object);
    const uint64_t line = input.where().line;
    if (task.name.size() > kLongestName) throw data_error(kNameTooLong);
    const Node node = graph.names.intern(task.name);
    if (!graph.task(node).json.empty())
      throw data_error("a task called " + quote(task.name) + " has been read already");
    if (graph.tasks.size() <= node) graph.tasks.resize(graph.names.size(), TaskText());
    graph.tasks[node] = {graph.task_storage.keep(text), task.resources.time.value_or(Micros(-1))};
    graph.declared_files.add(node, task, [&graph](Node other) { return graph.names[other]; });
    for (const std::string& dep : task.deps) {
      if (dep.empty()) throw data_error("a prerequisite's name is empty");
      if (dep.size() > kLongestName) throw data_error(kNameTooLong);
      const Node known = graph.names.size();
      const Node before = graph.names.intern(dep);
      if (before == known) graph.promised.emplace_back(before, Location{graph.files.back(), line});
      graph.add_edge(before, node, line);
    }
  });
}

void link_declared_files(Graph& graph) {
  const auto name_of = [&graph](Node task) { return graph.names[task]; };
  const Edges implied = graph.declared_files.link(graph.names.size(), name_of, graph.edges);
  graph.edges.insert(graph.edges.end(), implied.begin(), implied.end());
  graph.declared_files = {};
}

}  // namespace tu::tsort
