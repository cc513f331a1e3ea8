// Mounted with hidepid, /proc hides even a user's own process once it is set-id or has made itself undumpable, as
// container runtimes and ssh-agent do. System calls still find it by its id, so each new id is tried.
#pragma once

#include <sys/types.h>

#include <set>

#include "text/text.h"
#include "text/units.h"

namespace tu::run {

class HiddenProcesses {
 public:
  void expect(pid_t root, std::string marker);
  // Our own children among them. The others become so when their parents are killed.
  std::vector<pid_t> children();
  // Whether a visible process is of our tree, for one whose parent cannot be seen.
  bool has_marker(pid_t pid) const;
  // Whether any has been found that is our child, or is in the root's process group.
  bool any_seen() const { return any_seen_; }

 private:
  void try_new_ids();

  std::string marker_;
  pid_t last_tried_ = 0;
  pid_t group_ = 0;
  pid_t root_ = 0;
  std::set<pid_t> own_;  // the user's, hidden or not: one may hide itself at any time
  bool any_seen_ = false;
};

}  // namespace tu::run
