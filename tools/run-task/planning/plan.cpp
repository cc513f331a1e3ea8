#include "planning/plan.h"

#include <algorithm>
#include <atomic>
#include <set>

#include "sys/environment.h"
#include "sys/parallel.h"
#include "sys/shared_files.h"

namespace tu::run {

Plan::Plan(const GraphExaminer& examiner, Choice choice, Remake remake, const std::map<Node, Why>& presumed)
    : examiner_(examiner),
      choice_(std::move(choice)),
      remake_(remake),
      needs_(graph_.size(), Need::run),
      whys_(graph_.size(), {Reason::never_ran}) {
  if (!examiner.examiner().resumes()) return;
  judge_all();
  for (const auto& [task, why] : presumed) raise(task, Need::run, why);
  raised_ = included();
  spread();
  // An input that differs from what a task read counts only if its maker will not write it again.
  for (const Node task : topological_order(graph_.successors())) {
    if (need(task) != Need::none || why(task).reason == Reason::none) continue;
    raise(task, Need::run, why(task));
    needs_[task] = Need::run;  // even if it is not wanted, since it then keeps its temp inputs
    spread();
  }
}

void Plan::judge_all() {
  constexpr Node kBatch = 64;
  std::atomic<Node> next = 0;
  run_in_parallel(std::min<size_t>({allowed_cpus().size(), 8, graph_.size() / kBatch + 1}), [&](unsigned /*thread*/) {
    const DirectoriesAtRest at_rest;
    FactFinder finder(examiner_.examiner().settings(), examiner_.examiner().files());
    finder.fingerprinter().assume_directories_rest();
    for (Node first = 0; (first = next.fetch_add(kBatch)) < graph_.size();) {
      for (Node task = first; task < std::min(first + kBatch, graph_.size()); ++task) {
        // A task that is not wanted matters only for the temp files that it uses.
        if (!is_wanted(task) && graph_.temps_used_by(task).empty()) continue;
        if (graph_.awaits_a_subgraph(task) && !is_wanted(task)) continue;
        Verdict verdict = examiner_.examine(task, choice_.redo[task], finder);
        // The task's patterns cannot be matched yet, so only a reason in its record stands.
        if (graph_.awaits_a_subgraph(task) && !verdict.is_from_the_record) verdict = {};
        if (verdict.is_fresh() || verdict.may_be_undone) needs_[task] = Need::none;
        whys_[task] = std::move(verdict.why);
      }
    }
  });
}

std::vector<Node> Plan::included() const {
  std::vector<Node> tasks;
  for (Node task = 0; task < graph_.size(); ++task) {
    if (includes(task)) tasks.push_back(task);
  }
  return tasks;
}

void Plan::raise(Node task, Need need, Why why) {
  if (!is_wanted(task) || need <= needs_[task]) return;
  needs_[task] = need;
  whys_[task] = std::move(why);
  raised_.push_back(task);
}

// Spreads the need to run from the tasks that have been raised: forwards to their dependants, and backwards to the
// makers of the deleted temp files that they need.
void Plan::spread() {
  const FileLinks& files = graph_.files();
  while (!raised_.empty()) {
    const Node task = raised_.back();
    raised_.pop_back();
    const bool runs = need(task) == Need::run;
    for (const Node next : graph_.successors()[task]) {
      if (need(next) == Need::run) continue;
      // Under --touch a dependant need not follow, since the prerequisite may get no record.
      const bool must =
          runs && remake_ != Remake::for_none && std::ranges::count(graph_.plain_prerequisites(next), task) > 0;
      raise(next, must ? Need::run : Need::if_changed,
            {must ? Reason::prerequisite_runs : Reason::prerequisite_may_change, std::string(graph_.name(task))});
    }
    if (remake_ < (runs ? Remake::for_those_that_run : Remake::for_those_that_may)) continue;
    if (!runs && graph_.awaits_a_subgraph(task)) continue;  // its temp files can be remade when it is judged
    for (const Node temp : examiner_.deleted_temps(task)) {
      raise(files.maker(temp), Need::run, {Reason::file_needed, std::string(files.key(temp))});
    }
  }
}

void Plan::refuse_absent_inputs() const {
  const DirectoriesAtRest at_rest;
  std::vector<Node> may_run = included();
  std::set<Node> makers;
  for (size_t next = 0; next < may_run.size(); ++next) {
    const Node number = may_run[next];
    if (graph_.awaits_a_subgraph(number)) continue;
    // A run remakes a deleted temp file only once it is needed, which would be too late to refuse the maker.
    for (const Node temp :
         remake_ == Remake::for_those_that_run ? examiner_.deleted_temps(number) : std::vector<Node>()) {
      const Node maker = graph_.files().maker(temp);
      if (!includes(maker) && makers.insert(maker).second) may_run.push_back(maker);
    }
    graph_.refuse_absent_inputs(number);
  }
}

}  // namespace tu::run
