#include "host/hidden_processes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sys/fd.h"

namespace tu::run {

static bool proc_hides_processes() {
  static const bool hides = mentions(try_read_file("/proc/self/mounts").value_or(""), {"hidepid="});
  return hides;
}

static pid_t last_number_in(const std::string& path) {
  const std::string text = try_read_file(path).value_or("");
  return static_cast<pid_t>(to_integer(split(trim(text), ' ').back()).value_or(0));
}

static bool is_our_child(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static bool is_the_users(pid_t pid) { return kill(pid, 0) == 0 || is_our_child(pid); }

void HiddenProcesses::expect(pid_t root, std::string marker) {
  marker_ = std::move(marker);
  root_ = root;
  last_tried_ = root;
  group_ = 0;
  users_processes_ = {root};
  any_seen_ = false;
}

// The kernel gives ids in rising order, and starts again at its limit.
void HiddenProcesses::try_new_ids() {
  static const pid_t limit = last_number_in("/proc/sys/kernel/pid_max");
  const pid_t latest = last_number_in("/proc/loadavg");
  while (latest > 0 && latest < limit && last_tried_ != latest) {
    last_tried_ = last_tried_ % limit + 1;
    if (is_the_users(last_tried_)) users_processes_.insert(last_tried_);
  }
}

std::vector<pid_t> HiddenProcesses::children() {
  if (root_ == 0 || !proc_hides_processes()) return {};
  if (group_ == 0) group_ = getpgid(root_);
  try_new_ids();
  std::erase_if(users_processes_, [](pid_t pid) { return !is_the_users(pid); });
  std::vector<pid_t> found;
  for (const pid_t pid : users_processes_) {
    if (access(sformat("/proc/{}/stat", pid).c_str(), R_OK) == 0) continue;
    if (is_our_child(pid)) found.push_back(pid);
    any_seen_ = any_seen_ || !found.empty() || getpgid(pid) == group_;
  }
  return found;
}

bool HiddenProcesses::has_marker(pid_t pid) const {
  if (root_ == 0 || !proc_hides_processes()) return false;
  return mentions(try_read_file(sformat("/proc/{}/environ", pid)).value_or(""), {marker_});
}

}  // namespace tu::run
