#include "graphs/known_graph.h"

#include "files/named_files.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

struct Candidate {
  TaskGraph::Subgraph subgraph;
  std::vector<Estimate> estimates;
};

// The maker has printed its tasks in its own directory, so that is where their paths start.
Candidate read_subgraph(const TaskGraph& graph, Node number, const GraphRules& rules) {
  const Task maker = graph.as_written(number);
  StreamDefaults defaults{rules.defaults.value_or(Task{.on_failure = maker.on_failure, .slurm_args = maker.slurm_args}),
                          rules.most_cpus, maker.cwd};
  defaults.task.cwd.clear();
  const auto stream = std::make_shared<TaskStream>(std::move(defaults));
  Candidate candidate{{number, stream}};
  const std::string path = from_cwd(maker.cwd, maker.subgraph);
  if (!is_regular_file(path)) throw data_error(sformat("its subgraph {} is no regular file", quote(path)));
  stream->read(TextInput(path == "-" ? "./-" : path),
               [&](const Task& task) { candidate.estimates.push_back(estimate_of(task, rules.needs_of)); });
  return candidate;
}

TaskGraph joined(const TaskGraph& graph, const std::vector<Candidate>& candidates, const std::string& log) {
  std::vector<TaskGraph::Subgraph> subgraphs;
  subgraphs.reserve(candidates.size());
  for (const Candidate& candidate : candidates) subgraphs.push_back(candidate.subgraph);
  TaskGraph grown = graph.joined_by(subgraphs);
  grown.refuse_clearing_log(log);
  return grown;
}

// Finds the subgraph that has `task`. The first subgraph takes the blame for a fault among the tasks that were there
// already.
auto candidate_with(Node task, Node first, std::vector<Candidate>& candidates) {
  auto candidate = candidates.begin();
  while (task >= (first += candidate->subgraph.tasks->size()) && candidate + 1 != candidates.end()) ++candidate;
  return candidate;
}

}  // namespace

KnownGraph::Joined KnownGraph::join_subgraphs(const std::vector<Node>& makers) {
  Joined result;
  std::vector<Candidate> candidates;
  for (const Node maker : makers) {
    try {
      Candidate candidate = read_subgraph(graph, maker, rules);
      const TaskStream* earlier = graph.subgraphs().at(maker);
      if (earlier == nullptr || !earlier->has_the_lines_of(*candidate.subgraph.tasks))
        candidates.push_back(std::move(candidate));
    } catch (const Error& error) {
      result.problems[maker] = error.what();
    }
  }
  for (bool is_done = false; !is_done && !candidates.empty();) {
    try {
      graph = joined(graph, candidates, rules.log);
      is_done = true;
    } catch (const TaskError& error) {
      const auto culprit = candidate_with(error.task(), graph.size(), candidates);
      result.problems[culprit->subgraph.maker] = error.what();
      candidates.erase(culprit);
    }
  }
  for (const Candidate& candidate : candidates) {
    result.makers.push_back(candidate.subgraph.maker);
    estimates.insert(estimates.end(), candidate.estimates.begin(), candidate.estimates.end());
  }
  if (!candidates.empty()) choice = choose(graph, rules.patterns);
  return result;
}

}  // namespace tu::run
