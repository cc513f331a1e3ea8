// Finds the processes that /proc hides. Mounted with hidepid, /proc hides even a user's own process once that is set-id
// or undumpable, as container runtimes and ssh-agent are. System calls still find it by its id, so each new id is
// tried.
#pragma once

#include <sys/types.h>

#include <set>

#include "text/text.h"
#include "text/units.h"

namespace tu::run {

class HiddenProcesses {
 public:
  void expect(pid_t root, std::string marker);
  // Returns the hidden processes that are our children. The others become our children when their parents are killed.
  std::vector<pid_t> children();
  // Returns whether a visible process belongs to our tree, for use when its parent cannot be seen.
  bool has_marker(pid_t pid) const;
  // Returns whether a hidden process has been found that is our child, or is in the root's process group.
  bool any_seen() const { return any_seen_; }

 private:
  void try_new_ids();

  std::string marker_;
  pid_t last_tried_ = 0;
  pid_t group_ = 0;
  pid_t root_ = 0;
  std::set<pid_t> users_processes_;  // Visible ones are kept too, since a process may hide at any time.
  bool any_seen_ = false;
};

}  // namespace tu::run
