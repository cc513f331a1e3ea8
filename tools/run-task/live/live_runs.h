// Finds the runs that are in progress on a log, from this machine or from any that shares its file system.
#pragma once

#include "live/files.h"

namespace tu::run {

struct LiveRun {
  std::string stem;
  RunIdentity identity;
  std::vector<RosterEntry> roster;
  Snapshot snapshot;  // This has no more tasks than the roster.

  // Reads the snapshot again. Returns false if the run has ended or died.
  bool refresh();
  bool is_cancellable() const;
  // Throws unless this user owns the run.
  void request_cancel(const std::string& lines) const;
};

struct Runs {
  std::vector<LiveRun> live;
  std::vector<LiveRun> dead;  // These have their last snapshots.
};

// Waits a moment first, so as to see all that happened before the call. Removes what dead runs have left, except the
// files of drivers, since only those list the tasks that got no record.
Runs find_runs(const std::string& log_path);
// Removes the files of dead drivers too.
void remove_dead_runs(const std::string& log_path);

}  // namespace tu::run
