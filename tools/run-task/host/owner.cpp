#include "host/owner.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "fingerprint/range_lock.h"
#include "host/identity.h"
#include "host/process_tree.h"
#include "host/slurm_query.h"
#include "process/helper.h"
#include "sys/environment.h"
#include "sys/shared_files.h"

namespace tu::run {

static int64_t our_pid_namespace() {
  struct stat info {};
  stat("/proc/self/ns/pid", &info);
  return static_cast<int64_t>(info.st_ino);
}

LockReach reach_of_locks(int fd) {
  // Giving up a lock that was never taken changes nothing, and fails only where there are none.
  struct flock unused = byte_range(F_UNLCK, INT64_MAX - 1, 1);
  if (fcntl(fd, F_OFD_SETLK, &unused) != 0) return LockReach::nowhere;
  return has_shared_locks(fd) ? LockReach::everywhere : LockReach::its_machine;
}

Owner Owner::ourselves(LockReach reach) {
  Owner owner{boot_id(),
              getpid(),
              read_process(getpid()).value_or(Process()).start_ticks,
              getsid(0),
              machine_name(),
              our_pid_namespace(),
              static_cast<int>(reach)};
  if (!env("SLURMD_NODENAME")) return owner;
  owner.cluster = env_or("SLURM_CLUSTER_NAME");
  owner.job = env_or("SLURM_JOB_ID");
  owner.step = in_slurm_step() ? env_or("SLURM_STEP_ID") : "";
  owner.restarts = env_integer("SLURM_RESTART_COUNT").value_or(0);
  return owner;
}

bool Owner::is_on_this_machine() const { return boot == boot_id(); }

Fate Owner::fate() const {
  // A machine of this name with another boot id has been restarted since.
  if (!is_on_this_machine()) return machine == machine_name() ? Fate::ended : Fate::unknown;
  if (pid_namespace && pid_namespace != our_pid_namespace()) return Fate::unknown;
  const auto process = read_process(pid);
  // Under hidepid, another user's process can only be probed with a signal.
  if (!process && pid > 0 && kill(pid, 0) != 0 && errno == EPERM) return Fate::unknown;
  const bool lives = process && process->start_ticks == born && process->state != 'Z' && !process->dying;
  return lives ? Fate::alive : Fate::ended;
}

bool Owner::shares_locks_with_us(LockReach ours) const {
  const LockReach needed = is_on_this_machine() ? LockReach::its_machine : LockReach::everywhere;
  return std::min(static_cast<LockReach>(lock_reach), ours) >= needed;
}

bool Owner::has_ended_in_slurm() const try {
  if (job.empty()) return false;
  // Naming a cluster takes Slurm's database, which a site with only one may lack.
  const std::string config = capture(slurm_query("", {"scontrol", "show", "config"})).out;
  const bool is_our_cluster = std::ranges::any_of(split(config, '\n'), [this](std::string_view line) {
    return line.starts_with("ClusterName") && trim(split(line, '=').back()) == cluster;
  });
  const auto lacks_a_line = [&](const Strings& options, const std::string& ending) {
    const Strings command = Strings{"squeue", "--noheader", "--jobs=" + job} + options;
    const Captured answer = capture(slurm_query(is_our_cluster ? "" : cluster, command));
    if (answer.status != 0) return mentions(answer.err, {"Invalid job id"});
    return std::ranges::none_of(split(answer.out, '\n'), [&](auto line) { return trim(line).ends_with(ending); });
  };
  // A job that has been requeued keeps its id, and counts the restart while its processes are still being ended.
  const bool is_completing = !lacks_a_line({"--format=%T"}, "COMPLETING");
  if (!is_completing && lacks_a_line({"--Format=JobID:.30,RestartCnt:.30"}, sformat(" {}", restarts))) return true;
  return !step.empty() && lacks_a_line({"--steps", "--format=%i"}, '.' + step);
} catch (const LaunchError&) {
  return false;
}

std::string Owner::description() const {
  return sformat("process {} on {}{}", pid, printable(machine), job.empty() ? "" : ", in job " + printable(job));
}

}  // namespace tu::run
