#include "sources/task_graph.h"

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "graph/cycles.h"
#include "model/expand.h"
#include "model/file_numbers.h"
#include "task/task_paths.h"
#include "task/task_reader.h"

namespace tu::run {
namespace {

struct Stream {
  Task defaults;
  Arena text;
  LargeVector<std::string_view> lines;
};

Task complete(const Json& object, const Task& defaults, const std::function<void(std::string_view)>& on_unknown_key) {
  Task task = parse_task(object, defaults, on_unknown_key);
  if (task.cmd.empty())
    throw data_error(quote(task.name) + " has no \"cmd\"; add one, or give run-task a command after --");
  for (size_t i = 0; i < defaults.inputs.size(); ++i) locate_input_option(task.cwd, task.inputs[i]);
  expand_defaults(task, defaults);
  task.resources.drop_zero_limits();
  if (Resources& wanted = task.resources; wanted.nodes > wanted.ranks) {
    if (wanted.ranks) throw data_error("more nodes than ranks");
    wanted.ranks = wanted.nodes;
  }
  return task;
}

}  // namespace

struct TaskGraph::Draft {
  std::string file;
  std::vector<uint64_t> line_numbers;
  Edges edges;
  // A prerequisite may be named before its own line, so until the end these edges start at a number in `later`.
  Edges forward_edges;
  Names later;
};

TaskGraph::TaskGraph(TextInput input, Task defaults, const Inspect& inspect) {
  std::set<std::string, std::less<>> unknown_keys;
  const auto warn_once = [&](std::string_view key) {
    if (unknown_keys.size() >= 20 || !unknown_keys.emplace(key).second) return;
    if (std::ranges::count(task_keys(), key) > 0)
      return cli::warn(sformat("{}: the key {} is ignored, as it is no array", input.where().text(), quote(key)));
    cli::warn(
        sformat("{}: unknown key {} is ignored{}", input.where().text(), quote(key), suggestion(key, task_keys())));
  };
  const auto stream = std::make_shared<Stream>(Stream{std::move(defaults)});
  Draft draft{input.name()};
  read_task_lines(input, [&](const Json& object, std::string_view line) {
    const Task task = complete(object, stream->defaults, warn_once);
    check_file_numbers(task, object.find("cmd") ? stream->defaults : Task());
    add(task, input.where().line, draft);
    inspect(task);
    uses_default_command_ = uses_default_command_ || !object.find("cmd");
    stream->lines.push_back(stream->text.keep(line));
  });
  make_task_ = [stream](Node number) {
    thread_local JsonParser parser;
    return complete(parser.parse(stream->lines[number]), stream->defaults, {});
  };
  link(draft);
}

TaskGraph::TaskGraph(Node count, MakeTask make_task, const Inspect& inspect) : make_task_(std::move(make_task)) {
  Draft draft{"the list"};
  for (Node number = 0; number < count; ++number) {
    const Task task = make_task_(number);
    add(task, 0, draft);
    inspect(task);
  }
  link(draft);
}

void TaskGraph::add(const Task& task, uint64_t line, Draft& draft) {
  const Node node = names_.intern(task.name);
  if (node != draft.line_numbers.size()) {
    throw data_error(sformat("the name {} is taken by line {}; with --print-tasks, --name tells two steps apart",
                             quote(task.name), draft.line_numbers[node]));
  }
  draft.line_numbers.push_back(line);
  declares_inputs_.push_back(!task.inputs.empty());
  files_.add(node, task, [this](Node other) { return names_[other]; });
  for (const std::string& dep : task.deps) {
    const auto known = names_.find(dep);
    (known ? draft.edges : draft.forward_edges).push_back({known ? *known : draft.later.intern(dep), node});
  }
}

void TaskGraph::link(Draft& draft) {
  for (const Edge& edge : draft.forward_edges) {
    const std::string_view dep = draft.later[edge.from];
    const auto known = names_.find(dep);
    if (!known) {
      std::vector<std::string_view> some;
      for (Node node = 0; node < std::min<Node>(size(), 10'000); ++node) {
        if (node != edge.to) some.push_back(names_[node]);
      }
      throw data_error(
          {draft.file, draft.line_numbers[edge.to]},
          sformat("{} depends on {}, which is no task{}", quote(names_[edge.to]), quote(dep), suggestion(dep, some)));
    }
    draft.edges.push_back({*known, edge.to});
  }
  const auto name_of = [this](Node task) { return names_[task]; };
  const Edges reads = files_.link(size(), name_of, draft.edges);
  const size_t given = draft.edges.size();
  draft.edges.insert(draft.edges.end(), reads.begin(), reads.end());
  successors_ = Adjacency(size(), draft.edges);
  refuse_cycles(draft);

  // The edges from files come in order of reader, and then of maker.
  const auto by_reader = [](const Edge& edge) { return std::pair(edge.to, edge.from); };
  draft.edges.resize(given);
  std::erase_if(draft.edges,
                [&](const Edge& edge) { return std::ranges::binary_search(reads, by_reader(edge), {}, by_reader); });
  followed_ = Adjacency(size(), draft.edges, Adjacency::Rows::predecessors);
  followed_.drop_repeats();
}

void TaskGraph::refuse_cycles(const Draft& draft) const {
  const Nodes order = topological_order(successors_);
  if (order.size() == size()) return;
  const Groups walks = closed_walks(successors_, strong_components(successors_, order));
  std::string text = "cycle: ";
  for (const Node node : walks[0]) text += printable(names_[node]) + " -> ";
  text += printable(names_[walks[0][0]]);
  if (walks.size() > 1) text += sformat(" (and {} more, which tsort-gb lists)", walks.size() - 1);
  throw data_error({draft.file, draft.line_numbers[walks[0][0]]}, text);
}

Task TaskGraph::task(Node number) const {
  Task task = as_written(number);
  if (files_.read_by(number).empty()) return task;
  const std::set<std::string, std::less<>> written(task.deps.begin(), task.deps.end());
  for (const Node maker : files_.makers_for(number)) {
    if (!written.contains(names_[maker])) task.deps.emplace_back(names_[maker]);
  }
  return task;
}

std::vector<Node> TaskGraph::temps_made_by(Node task) const {
  std::vector<Node> temps = files_.has_temps() ? files_.outputs_of(task) : std::vector<Node>();
  std::erase_if(temps, [this](Node output) { return !files_.is_temp(output); });
  return temps;
}

std::vector<Node> TaskGraph::temps_used_by(Node task) const {
  std::vector<Node> temps;
  if (!files_.has_temps()) return temps;
  for (const Node output : files_.read_by(task)) {
    if (files_.is_temp(output)) temps.push_back(output);
  }
  for (const Node followed : followed_by(task)) {
    for (const Node temp : temps_made_by(followed)) temps.push_back(temp);
  }
  return temps;
}

}  // namespace tu::run
