// Examines the tasks of a graph, by number: tells the Examiner what each one's prerequisites have done and left.
#pragma once

#include "graphs/task_graph.h"
#include "resume/examiner.h"
#include "resume/output_map.h"

namespace tu::run {

class GraphExaminer {
 public:
  GraphExaminer(const TaskGraph& graph, Examiner& examiner);

  const TaskGraph& graph() const { return graph_; }
  Examiner& examiner() const { return examiner_; }

  // Call this after subgraphs have joined the graph.
  void note_growth();

  // Several threads may examine different tasks at once.
  Verdict examine(Node number, bool is_forced, FactFinder& finder) const;
  // The temp outputs that the task uses, and that are not on the disk.
  std::vector<Node> deleted_temps(Node number) const;
  // Returns the temp file as its maker's last success left it, or null if that is not known.
  const Fingerprint* made(Node temp) const;

  // The map is made at the first call after the graph has grown, so a graph with no observed task never pays for it.
  std::shared_ptr<const OutputMap> output_map() const;

  Attempt first_attempt(Node number, bool is_forced) const;
  void prepare_to_touch(Node number, Attempt& attempt) const;
  // Gives a Slurm job what it needs to run only if its prerequisites have changed anything.
  void prepare_to_judge_itself(Node number, Attempt& attempt) const;
  void note_outcome(Node number, const Outcome& outcome);
  // Writes a fuller record, if one is due, for a task that has been found up to date.
  void renew_if_due(Node number);

 private:
  std::vector<Supplier> suppliers_of(Node number, const std::function<bool(Node)>& is_of_interest) const;
  Surroundings surroundings_of(Node number, const Task& task) const;
  bool reads_a_remade_directory(Node number) const;
  void note_temps_made_by(Node maker);
  const Past& past_of(Node task) const { return examiner_.history().of(graph_.name(task)); }

  const TaskGraph& graph_;
  const FileLinks& files_ = graph_.files();
  Examiner& examiner_;
  std::unordered_map<Node, Fingerprint> temps_made_;
  mutable std::mutex map_mutex_;
  mutable std::shared_ptr<const OutputMap> output_map_;
};

}  // namespace tu::run
