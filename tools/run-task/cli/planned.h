// A loaded graph with its plan, and all that it takes to carry the plan out.
#pragma once

#include "cli/loaded.h"
#include "planning/strays.h"
#include "slurm/client.h"

namespace tu::run {

// Whether the run has to know what the log says: to resume, or to tell its tasks' own files from the user's.
bool needs_history(const Options& options, bool tasks_have_files);

// Before the log is read: ends what killed runs and their steps have left running, and records it.
// The log is asked for only if there is anything to record.
void settle_earlier_runs(const Options& options, SlurmClient& slurm, const std::function<Log&()>& log);
// A dry run changes nothing, so it only adds to the history what settle_earlier_runs() would record.
void note_killed_runs(const Options& options, History& history);

class Planned {
 public:
  // Joins the subgraphs that are up to date, sets strays aside, and refuses absent inputs. If live jobs may be reading
  // the strays, they stay, and the plan is made as if they had gone.
  Planned(const Options& options, KnownGraph& known, std::optional<History> history, Remake remake,
          bool has_live_jobs = false);

  // Whether the task reads a stray file that has been left in place for now.
  bool reads_strays(Node task) const {
    return presumed_.contains(task) && presumed_.at(task).reason == Reason::input_removed;
  }
  void set_strays_aside() const;

  const Plan& plan() const { return *plan_; }
  GraphExaminer& examiner() { return graph_examiner_; }

  // Gives the planned tasks to the engine. Call it once.
  GraphSource source(Purpose purpose, Log& log) { return {known_, graph_examiner_, *plan_, purpose, log}; }
  // A task that is to run and to make a subgraph, if there is any.
  std::optional<Node> maker_to_run() const;

  // Says what will run again and why.
  void announce() const;
  // Brings the records of an earlier release up to date. The log is asked for only if there are any.
  void renew_records(const std::function<Log&()>& log);

 private:
  void join_fresh_subgraphs(Remake remake);
  std::vector<bool> wanted_and_known() const;

  const Options& options_;
  KnownGraph& known_;
  const TaskGraph& graph_ = known_.graph;
  Examiner examiner_;
  GraphExaminer graph_examiner_{graph_, examiner_};
  std::vector<Stray> strays_;
  std::map<Node, Why> presumed_;
  std::optional<Plan> plan_;
};

// These two carry out --dry-run and --touch.
Tally show_plan(const Options& options, KnownGraph& known, std::optional<History> history, const Amounts& capacity);
Tally touch(const Options& options, KnownGraph& known, History history, Log& log);

}  // namespace tu::run
