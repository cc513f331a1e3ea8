#include "graphs/task_graph.h"

#include <algorithm>
#include <set>

#include "graph/cycles.h"
#include "task/task_paths.h"

namespace tu::run {

struct TaskGraph::Draft {
  Edges edges;
  // A prerequisite may be named before its own line, so until the end these edges start at a number in `later`.
  Edges forward_edges;
  Names later;
};

TaskGraph::TaskGraph(TextInput input, StreamDefaults defaults, const Inspect& inspect) {
  const auto stream = std::make_shared<TaskStream>(std::move(defaults));
  parts_.push_back({.stream = stream});
  Draft draft;
  stream->read(std::move(input), [&](const Task& task) {
    add(task, draft);
    inspect(task);
  });
  parts_[0].size = stream->size();
  link(draft);
}

TaskGraph::TaskGraph(Node count, MakeTask make_task, const Inspect& inspect)
    : parts_{{.size = count, .make_task = std::move(make_task)}} {
  Draft draft;
  for (Node number = 0; number < count; ++number) {
    const Task task = as_written(number);
    add(task, draft);
    inspect(task);
  }
  link(draft);
}

TaskGraph::TaskGraph(std::vector<Part> parts) : parts_(std::move(parts)) {
  Draft draft;
  for (const Part& part : parts_) {
    if (part.maker != kNoNode && !part.is_dropped) subgraphs_[part.maker] = part.stream.get();
    for (Node number = part.first; number < part.first + part.size; ++number) {
      nesting_.add(number, part.is_dropped ? kNoNode : part.maker);
      try {
        add(as_written(number), draft);
      } catch (const Error& error) {
        throw located(number, error.what());
      }
    }
  }
  link(draft);
}

TaskGraph TaskGraph::joined_by(const std::vector<Subgraph>& subgraphs) const {
  std::set<Node> makers;
  for (const Subgraph& subgraph : subgraphs) makers.insert(subgraph.maker);
  std::vector<Part> parts = parts_;
  for (Part& part : parts) {
    for (Node above = part.maker; above != kNoNode; above = nesting_.maker_of(above))
      part.is_dropped = part.is_dropped || makers.contains(above);
  }
  for (const auto& [maker, tasks] : subgraphs)
    parts.push_back(
        {.first = parts.back().first + parts.back().size, .size = tasks->size(), .stream = tasks, .maker = maker});
  return TaskGraph(std::move(parts));
}

const TaskGraph::Part& TaskGraph::part_of(Node task) const {
  return std::ranges::upper_bound(parts_, task, {}, &Part::first)[-1];
}

Location TaskGraph::where(Node task) const {
  const Part& part = part_of(task);
  return part.stream ? part.stream->where(task - part.first) : Location{"the list"};
}

TaskError TaskGraph::located(Node task, const std::string& problem) const {
  return {task, sformat("{}: {}", where(task).text(), problem)};
}

void TaskGraph::add(const Task& task, Draft& draft) {
  const Node node = size();
  if (const Node known = names_.intern(task.name); known != node) {
    const bool is_of_this_file = &part_of(known) == &part_of(node);
    throw data_error(sformat("the name {} is taken by {}; with --print-tasks, --name tells two steps apart",
                             quote(task.name),
                             is_of_this_file ? sformat("line {}", where(known).line) : where(known).text()));
  }
  declares_inputs_.push_back(!task.inputs.empty());
  files_.add(node, task, [this](Node other) { return names_[other]; });
  if (!task.subgraph.empty()) {
    if (nesting_.depth_of(node) == kDeepestSubgraph)
      throw data_error(sformat("{} would nest subgraphs more than {} deep", quote(task.name), kDeepestSubgraph));
    subgraphs_.emplace(node, nullptr);
  }
  for (const std::string& dep : task.deps) {
    const auto known = names_.find(dep);
    (known ? draft.edges : draft.forward_edges).push_back({known ? *known : draft.later.intern(dep), node});
  }
}

void TaskGraph::resolve_forward_edges(Draft& draft) const {
  for (const Edge& edge : draft.forward_edges) {
    const std::string_view dep = draft.later[edge.from];
    const auto known = names_.find(dep);
    if (!known) {
      std::vector<std::string_view> some;
      for (Node node = 0; node < std::min<Node>(size(), 10'000); ++node) {
        if (node != edge.to) some.push_back(names_[node]);
      }
      throw TaskError(edge.to, sformat("{} depends on {}, which is no task{}", quote(names_[edge.to]), quote(dep),
                                       suggestion(dep, some)));
    }
    draft.edges.push_back({*known, edge.to});
  }
}

void TaskGraph::link(Draft& draft) try {
  resolve_forward_edges(draft);
  const auto name_of = [this](Node task) { return names_[task]; };
  Edges& edges = draft.edges;
  const size_t given = edges.size();
  // A subgraph's task waits for its maker, but does not run again whenever the maker does: the maker may write the same
  // task again.
  for (Node task = 0; task < size() && !nesting_.empty(); ++task) {
    if (nesting_.maker_of(task) != kNoNode) edges.push_back({nesting_.maker_of(task), task});
  }
  const Edges reads = files_.link(size(), name_of, edges, nesting_.places());
  edges.insert(edges.end(), reads.begin(), reads.end());
  successors_ = Adjacency(size(), edges);
  refuse_cycles();
  const Edges exits = nesting_.empty() ? Edges() : nesting_.exits(successors_, std::span(edges).first(given), name_of);
  if (!exits.empty()) {
    edges.insert(edges.end(), exits.begin(), exits.end());
    successors_ = Adjacency(size(), edges);
    successors_.drop_repeats();
    refuse_cycles();
  }

  // The edges from files come in order of reader, and then of maker.
  const auto by_reader = [](const Edge& edge) { return std::pair(edge.to, edge.from); };
  edges.resize(given);
  edges.insert(edges.end(), exits.begin(), exits.end());
  std::erase_if(edges,
                [&](const Edge& edge) { return std::ranges::binary_search(reads, by_reader(edge), {}, by_reader); });
  followed_ = Adjacency(size(), edges, Adjacency::Rows::predecessors);
  followed_.drop_repeats();

  if (subgraphs_.empty()) return;
  std::vector<Node> makers;
  std::vector<Node> makers_of_nothing;
  for (const auto& [maker, tasks] : subgraphs_) {
    makers.push_back(maker);
    if (tasks != nullptr && tasks->size() == 0) makers_of_nothing.push_back(maker);
  }
  follows_a_subgraph_ = after_subgraphs_of(makers);
  follows_an_empty_one_ = after_subgraphs_of(makers_of_nothing);
  awaits_a_subgraph_ = after_subgraphs_of(makers_of_unknown_subgraphs());
} catch (const TaskError& error) {
  throw located(error.task(), error.what());
}

void TaskGraph::refuse_cycles() const {
  const Nodes order = topological_order(successors_);
  if (order.size() == size()) return;
  const Groups walks = closed_walks(successors_, strong_components(successors_, order));
  std::string text = "cycle: ";
  for (const Node node : walks[0]) text += printable(names_[node]) + " -> ";
  text += printable(names_[walks[0][0]]);
  if (walks.size() > 1) text += sformat(" (and {} more, which tsort-gb lists)", walks.size() - 1);
  // There was no cycle before the last subgraph joined.
  throw TaskError(parts_.size() > 1 ? std::ranges::max(walks[0]) : walks[0][0], text);
}

std::vector<Node> TaskGraph::makers_of_unknown_subgraphs() const {
  std::vector<Node> makers;
  for (const auto& [maker, tasks] : subgraphs_) {
    if (tasks == nullptr) makers.push_back(maker);
  }
  return makers;
}

std::set<std::string, std::less<>> TaskGraph::origins_of_unknown_subgraphs() const {
  std::set<std::string, std::less<>> origins;
  for (const Node maker : makers_of_unknown_subgraphs()) origins.emplace(name(nesting_.origin_of(maker)));
  return origins;
}

std::vector<bool> TaskGraph::after_subgraphs_of(const std::vector<Node>& makers) const {
  std::vector<Node> open;
  for (const Node maker : makers) {
    std::ranges::copy_if(successors_[maker], std::back_inserter(open),
                         [&](Node next) { return !nesting_.is_within(next, maker); });
  }
  std::vector<bool> is_after(size());
  while (!open.empty()) {
    const Node task = open.back();
    open.pop_back();
    if (is_after[task]) continue;
    is_after[task] = true;
    open.insert(open.end(), successors_[task].begin(), successors_[task].end());
  }
  return is_after;
}

Task TaskGraph::as_written(Node number) const {
  const Part& part = part_of(number);
  // A user's name never has a NUL, so this one is free.
  if (part.is_dropped) return {.name = '\0' + std::to_string(number)};
  return part.stream ? part.stream->task(number - part.first) : part.make_task(number);
}

std::vector<Node> TaskGraph::prerequisites_of(Node task) const {
  std::vector<Node> tasks = files_.makers_for(task);
  tasks.insert(tasks.end(), plain_prerequisites(task).begin(), plain_prerequisites(task).end());
  const Node maker = nesting_.maker_of(task);
  if (maker != kNoNode && std::ranges::count(tasks, maker) == 0) tasks.push_back(maker);
  return tasks;
}

Task TaskGraph::task(Node number) const {
  Task task = as_written(number);
  if (files_.read_by(number).empty() && nesting_.empty()) return task;
  const std::set<std::string, std::less<>> written(task.deps.begin(), task.deps.end());
  for (const Node before : prerequisites_of(number)) {
    if (!written.contains(names_[before])) task.deps.emplace_back(names_[before]);
  }
  return task;
}

void TaskGraph::refuse_absent_inputs(Node number) const try {
  if (files_.reads_only_outputs(number)) return;
  const Task task = as_written(number);
  // A prerequisite may write files that it cannot name beforehand, and a subgraph may find no work.
  const bool may_match_nothing = !task.deps.empty() || follows_a_subgraph(number);
  tu::refuse_absent_inputs(task, [&](const File& input) {
    return files_.is_made(input.key) || (has_wildcard(input.path) && may_match_nothing);
  });
} catch (const Error& error) {
  if (subgraphs_.empty() || follows_a_subgraph(number) || makes_a_subgraph(number) ||
      nesting_.maker_of(number) != kNoNode)
    throw;
  throw data_error(sformat("{}; if a subgraph does, name its maker with --dep", error.what()));
}

void TaskGraph::refuse_clearing_log(const std::string& log) const try {
  if (log != "-") files_.refuse_clearing(log, "the log", [this](Node task) { return names_[task]; });
} catch (const TaskError& error) {
  throw located(error.task(), error.what());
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
  for (const Node followed : plain_prerequisites(task)) {
    for (const Node temp : temps_made_by(followed)) temps.push_back(temp);
  }
  const Node maker = nesting_.maker_of(task);
  if (maker != kNoNode && files_.read_by(task).empty() && plain_prerequisites(task).empty())
    return temps_made_by(maker);
  return temps;
}

}  // namespace tu::run
