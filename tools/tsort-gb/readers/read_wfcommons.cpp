// A WfCommons workflow. Since WfFormat 1.5 tasks are known by their ids, and what was measured is in a list of its own.
// Before that they were known by their names, and before 1.3 they were called jobs.
#include <unordered_map>

#include "json/json_reader.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

std::string text_of(const Json& task, std::string_view key) {
  const auto member = task.find(key);
  return member ? member->scalar_text() : "";
}

class WorkflowReader {
 public:
  explicit WorkflowReader(Graph& graph) : graph_(graph) {}

  void read(const Json& root) {
    const auto workflow = root.find("workflow");
    if (!workflow) throw data_error("expected a WfCommons object with a \"workflow\"");
    const auto specification = workflow->find("specification");
    auto tasks = specification.value_or(*workflow).find("tasks");
    if (!tasks) tasks = workflow->find("jobs");
    if (!tasks) throw data_error("the workflow has no \"tasks\"");
    key_ = specification ? "id" : "name";
    tasks->each_item([this](const Json& task) { declare(task); });
    tasks->each_item([this](const Json& task) { add_alias(task); });
    tasks->each_item([this](const Json& task) { link(task); });
    const auto execution = workflow->find("execution");
    if (const auto measured = execution ? execution->find("tasks") : tasks)
      measured->each_item([this](const Json& task) { weigh(task); });
  }

 private:
  void declare(const Json& task) {
    const std::string name = text_of(task, key_);
    if (name.empty()) throw data_error(sformat("task {} has no \"{}\"", nodes_.size() + 1, key_));
    if (name.size() > kLongestName) throw data_error(kNameTooLong);
    if (!nodes_.emplace(name, graph_.add_node(name, 0)).second)
      throw data_error(sformat("two tasks have the {} {}", key_, quote(name)));
  }

  // Some writers refer to a task by its other key, which will do where only one task has it.
  void add_alias(const Json& task) {
    const auto [alias, is_new] =
        aliases_.emplace(text_of(task, key_ == "id" ? "name" : "id"), node_of(text_of(task, key_)));
    if (!is_new) alias->second = kNoNode;
  }

  Node node_of(const std::string& reference) const {
    if (const auto found = nodes_.find(reference); found != nodes_.end()) return found->second;
    const auto alias = aliases_.find(reference);
    if (alias == aliases_.end() || alias->second == kNoNode)
      throw data_error(sformat("no task has the {} {}", key_, quote(reference)));
    return alias->second;
  }

  void link(const Json& task) {
    const Node node = node_of(text_of(task, key_));
    if (const auto parents = task.find("parents")) {
      for (const std::string& parent : parents->scalar_texts()) graph_.add_edge(node_of(parent), node, 0);
    }
    if (const auto children = task.find("children")) {
      for (const std::string& child : children->scalar_texts()) graph_.add_edge(node, node_of(child), 0);
    }
  }

  void weigh(const Json& task) {
    auto runtime = task.find("runtimeInSeconds");
    if (!runtime) runtime = task.find("runtime");
    if (!runtime) return;
    const Node node = node_of(text_of(task, key_));
    const auto time = runtime->is_number() ? to_amount(runtime->number() * 1e6) : std::nullopt;
    if (!time)
      return graph_.warn(0, sformat("left out the runtime of {}, which is no duration", quote(graph_.names[node])));
    if (graph_.tasks.size() <= node) graph_.tasks.resize(graph_.names.size(), TaskText());
    graph_.tasks[node].time = Micros(*time);
  }

  Graph& graph_;
  std::string_view key_;
  std::unordered_map<std::string, Node> nodes_;
  std::unordered_map<std::string, Node> aliases_;
};

}  // namespace

bool looks_like_wfcommons(std::string_view head) {
  constexpr std::string_view kKey = "\"workflow\"";
  for (size_t at = head.find(kKey); at != std::string_view::npos; at = head.find(kKey, at + 1)) {
    const std::string_view rest = trim(head.substr(at + kKey.size()));
    if (rest.starts_with(':') && trim(rest.substr(1)).starts_with('{'))
      return mentions(head, {"\"schemaVersion\"", "\"parents\""});
  }
  return false;
}

void read_wfcommons(TextInput& input, const ReadOptions& /*options*/, Graph& graph) {
  JsonParser parser;
  const Json root = parser.parse_file(input.rest(), input.name());
  try {
    WorkflowReader(graph).read(root);
  } catch (const Error& error) {
    throw error.at(input.name());
  }
}

}  // namespace tu::tsort
