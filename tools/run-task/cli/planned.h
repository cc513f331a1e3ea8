// A loaded graph with its plan, and all that it takes to carry the plan out.
#pragma once

#include "cli/loaded.h"
#include "slurm/client.h"
#include "sources/strays.h"

namespace tu::run {

// Whether the run has to know what the log says: to resume, or to tell its tasks' own files from the user's.
bool needs_history(const Options& options, bool tasks_have_files);

// Before the log is read: ends what killed runs and their steps have left running, and records it.
// The log is asked for only if there is anything to record.
void settle_earlier_runs(const Options& options, SlurmClient& slurm, const std::function<Log&()>& log);
// A dry run changes nothing, so it only adds to the history what that would record.
void note_killed_runs(const Options& options, History& history);

class Planned {
 public:
  // Sets strays aside, and refuses absent inputs. Where jobs may be reading the strays, it only plans as if it had.
  Planned(const Options& options, const Loaded& loaded, std::optional<History> history, Remake remake,
          bool has_live_jobs = false);

  // For those that were left.
  bool reads_strays(Node task) const { return presumed_.contains(task); }
  void set_strays_aside() const;

  const Plan& plan() const { return plan_; }
  GraphExaminer& examiner() { return graph_examiner_; }

  // Says what will run again and why.
  void announce() const;
  // Brings the records of an earlier release up to date. The log is asked for only if there are any.
  void renew_records(const std::function<Log&()>& log);

 private:
  const Options& options_;
  const TaskGraph& graph_;
  Examiner examiner_;
  GraphExaminer graph_examiner_{graph_, examiner_};
  std::vector<Stray> strays_;
  std::map<Node, Why> presumed_;
  Plan plan_;
  const Choice& choice_;
};

// These two run nothing.
Tally show_plan(const Options& options, const Loaded& loaded, std::optional<History> history, const Amounts& capacity);
Tally touch(const Options& options, const Loaded& loaded, History history, Log& log);

}  // namespace tu::run
