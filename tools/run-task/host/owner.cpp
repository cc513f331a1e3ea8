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

// Slurm's daemon calls itself "slurmstepd: [JOB.STEP]". SLURM_STEP_ID will not do, since a job inherits it from the
// step that submitted the job. The result is empty in a batch script, and where the daemon cannot be seen.
static std::string our_step(const std::string& job) {
  auto above = read_process(getppid());
  while (above && !above->name.starts_with("slurmstepd")) above = read_process(above->parent);
  const std::string title = above ? try_read_file(sformat("/proc/{}/cmdline", above->pid)).value_or("") : "";
  const std::string start = sformat("slurmstepd: [{}.", job);
  const std::string step = title.starts_with(start) ? title.substr(start.size(), title.find(']') - start.size()) : "";
  return to_integer(step) ? step : "";
}

LockReach reach_of_locks(int fd) {
  // No other lock uses this byte.
  struct flock probe = byte_range(F_WRLCK, INT64_MAX - 1, 1);
  if (fcntl(fd, F_OFD_SETLK, &probe) != 0 && errno != EAGAIN && errno != EACCES) return LockReach::nowhere;
  probe.l_type = F_UNLCK;
  fcntl(fd, F_OFD_SETLK, &probe);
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
  static const std::string step = our_step(owner.job);
  owner.step = step;
  owner.restarts = env_integer("SLURM_RESTART_COUNT").value_or(0);
  return owner;
}

bool Owner::is_on_this_machine() const { return boot == boot_id(); }

Fate Owner::fate() const {
  if (!is_on_this_machine() || (pid_namespace && pid_namespace != our_pid_namespace())) return Fate::unknown;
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
  // Naming a cluster needs Slurm's database, which a site with only one cluster may lack.
  const std::string config = capture(slurm_query("", {"scontrol", "show", "config"})).out;
  const bool is_our_cluster = std::ranges::any_of(split(config, '\n'), [this](std::string_view line) {
    return line.starts_with("ClusterName") && trim(split(line, '=').back()) == cluster;
  });
  const auto ask = [&](const Strings& options) {
    return capture(slurm_query(is_our_cluster ? "" : cluster,
                               Strings{"squeue", "--noheader", "--all", "--jobs=" + job} + options));
  };
  const Captured jobs = ask({"--Format=State:30,RestartCnt:30"});
  if (jobs.status != 0) return mentions(jobs.err, {"Invalid job id"});
  // A job that has been requeued keeps its id, and counts the restart while its processes are still being ended.
  const auto may_be_the_owner = [this](std::string_view line) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    return words.size() > 1 && (words.front() == "COMPLETING" || to_integer(words.back()).value_or(0) <= restarts);
  };
  if (std::ranges::none_of(split(jobs.out, '\n'), may_be_the_owner)) return true;
  if (step.empty()) return false;
  const Captured steps = ask({"--steps", "--format=%i"});
  return steps.status == 0 && !mentions(steps.out, {sformat(".{}\n", step)});
} catch (const LaunchError&) {
  return false;
}

std::string Owner::description() const {
  return sformat("process {} on {}{}", pid, printable(machine), job.empty() ? "" : ", in job " + printable(job));
}

}  // namespace tu::run
