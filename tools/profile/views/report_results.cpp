#include "views/report_results.h"

#include <set>

#include "graph/names.h"
#include "record/record_reader.h"
#include "sys/ids.h"

namespace tu::profile {
namespace {

struct KindCounts {
  std::string name;
  int tasks = 0;
  int failed = 0;
  int unfinished = 0;  // skipped or cancelled

  static void each_field(auto& self, auto&& field) {
    field("name", self.name, Always{});
    field("tasks", self.tasks);
    field("failed", self.failed);
    field("unfinished", self.unfinished);
  }
};

void write_pair(std::string_view key, const auto& value, JsonWriter& json) {
  json.begin_array().value(printable(key)).value(value).end_array();
}

}  // namespace

void write_trials(std::span<const TaskRow> tasks, JsonWriter& json) {
  json.begin_array();
  for (const TaskRow& task : tasks) {
    if (task.results.empty()) continue;
    json.begin_array().value(printable(task.name)).value(counts_as_success(task.status)).begin_array();
    for (const auto& [key, text] : task.categories) write_pair(key, printable(text), json);
    for (const auto& [key, number] : task.numerics) write_pair(key, number, json);
    if (!task.differs.empty()) write_pair("differs", printable(task.differs), json);
    json.end_array().begin_array();
    for (const auto& [key, finding] : task.results) write_pair(key, to_number(finding.json), json);
    json.end_array().value(task.is_outdated).end_array();
  }
  json.end_array();
}

void write_graph_of_kinds(std::span<const TaskRow> tasks, JsonWriter& json) {
  Names numbers;
  std::vector<KindCounts> kinds;
  std::unordered_map<uint64_t, Node> kinds_by_task;
  const auto kind_of = [&numbers](const TaskRow& task) {
    return numbers.intern(task.kind.empty() ? task.name : task.kind);
  };
  for (const TaskRow& task : tasks) {
    const Node kind = kinds_by_task[hash_bytes(task.name)] = kind_of(task);
    if (kind == kinds.size()) kinds.push_back({printable(numbers[kind])});
    ++kinds[kind].tasks;
    if (!counts_as_success(task.status)) ++(is_failure(task.status) ? kinds[kind].failed : kinds[kind].unfinished);
  }
  std::set<std::pair<Node, Node>> edges;
  for (const TaskRow& task : tasks) {
    for (const uint64_t dep : task.deps) {
      if (const auto before = kinds_by_task.find(dep); before != kinds_by_task.end())
        edges.emplace(before->second, kind_of(task));
    }
  }
  json.begin_object().field("kinds", kinds).key("edges").begin_array();
  for (const auto& [from, to] : edges) json.begin_array().value(from).value(to).end_array();
  json.end_array().end_object();
}

}  // namespace tu::profile
