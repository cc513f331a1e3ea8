// Finds the runs that are in progress on a log, from this machine or from any that shares its file system.
#pragma once

#include "live/files.h"

namespace tu::run {

struct LiveRun {
  std::string stem;
  RunIdentity identity;
  std::vector<RosterEntry> roster;
  Snapshot snapshot;  // of no more tasks than the roster has

  // Reads the snapshot again. False if the run has ended or died.
  bool refresh();
  bool is_cancellable() const;
  // Throws unless this user owns the run.
  void request_cancel(const std::string& lines) const;
};

struct Runs {
  std::vector<LiveRun> live;
  std::vector<LiveRun> dead;  // as they last showed themselves
};

// Waits a moment first, so as to see all that happened before the call. Removes what dead runs have left, except the
// rosters of drivers, which alone tell of the tasks that got no record.
Runs find_runs(const std::string& log_path);
// Removes those too.
void remove_dead_runs(const std::string& log_path);

}  // namespace tu::run
