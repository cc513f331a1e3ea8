#include "host/log_locks.h"

#include <sys/stat.h>

#include <map>
#include <thread>

#include "cli/program.h"
#include "fingerprint/log_places.h"
#include "fingerprint/range_lock.h"
#include "host/identity.h"
#include "record/log_files.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

using namespace std::chrono_literals;

// Appenders lock byte 0. These locks belong to the open file, so supervisors that inherit the file keep them.
constexpr off_t kDriverByte = 1;
constexpr off_t kSupervisorsByte = 2;
constexpr off_t kFirstNameByte = 3;

constexpr const char* kWaitOrCancel = "; wait for that run, or end it with --cancel";

static std::string lock_file(const std::string& log_path) {
  return is_directory(log_path) ? log_path + "/.lock" : log_path;
}

// Ranks do the same work side by side, so each has a byte of its own.
static off_t byte_for(std::string_view name) {
  return kFirstNameByte + static_cast<off_t>(hash_bytes(sformat("{} {}", mpi_rank().value_or(0), name)) >> 2);
}

static std::string claim_path(const std::string& log_path, std::string_view name) {
  return sformat("{}/{}.claim", live_directory(log_path), name);
}

static Strings all_claims(const std::string& log_path) {
  const std::string directory = live_directory(log_path);
  Strings paths;
  for (const std::string& name : try_list_directory(directory)) {
    if (name.ends_with(".claim")) paths.push_back(sformat("{}/{}", directory, name));
  }
  return paths;
}

// The caller holds the lock that goes with a claim. Slurm is asked only where nothing else tells, and not often.
static Claim::HasEnded end_as_seen_with_the_lock(LockReach reach) {
  return [reach, next_question = std::map<std::string, Clock::time_point>()](const Claim::Holder& holder) mutable {
    const Fate fate = holder.owner.fate();
    if (fate != Fate::unknown) return fate == Fate::ended;
    if (holder.owner.shares_locks_with_us(reach)) return true;
    if (Clock::now() < next_question[holder.text]) return false;
    next_question[holder.text] = Clock::now() + 15s;
    return holder.owner.has_ended_in_slurm();
  };
}

static std::string advice_about(const Claim::Holder& holder, const std::string& claim, std::string_view if_alive = "") {
  std::string who = sformat(" ({})", holder.owner.description());
  if (holder.owner.fate() == Fate::alive) return who + std::string(if_alive);
  return sformat("{}; this file system's locks cannot tell whether that has ended. If it has, remove {}", who,
                 printable(claim));
}

static void warn_unless_held(const Claim& claim, LockReach reach) {
  if (claim.is_held() || reach == LockReach::everywhere) return;
  cli::warn(
      sformat("cannot make the link {}, so a run on another machine could use this log at the same time; keep the log "
              "in a directory where you can make symbolic links",
              printable(claim.path())));
}

static Error log_is_in_use(const std::string& log_path, const std::string& advice = kWaitOrCancel) {
  return {ErrorKind::system, log_path + ": another run-task is running a graph on this log" + advice};
}

// Each run makes its claim before it looks for other claims, so of two runs that start together at least one is
// refused.
static Claim claim_log(const std::string& log_path, LockReach reach, bool alone) {
  const Claim::HasEnded has_ended = end_as_seen_with_the_lock(reach);
  Claim ours(claim_path(log_path, alone ? "run" : "run-" + random_id()), reach);
  if (const auto holder = ours.try_take(has_ended))
    throw log_is_in_use(log_path, advice_about(*holder, ours.path(), kWaitOrCancel));
  warn_unless_held(ours, reach);
  for (const std::string& path : all_claims(log_path)) {
    const std::string_view name = base_name(path);
    const Claim other(path, reach);
    if (!(alone ? name.starts_with("run-") : name == "run.claim")) {
      other.living_holder([](const Claim::Holder& holder) { return holder.owner.fate() == Fate::ended; });
    } else if (const auto holder = other.living_holder(has_ended)) {
      throw log_is_in_use(log_path, advice_about(*holder, path, kWaitOrCancel));
    }
  }
  return ours;
}

LogLock lock_log(const std::string& log_path, Log& log, bool alone) {
  struct stat info {};
  if (log_path == "-" || fstat(log.fd(), &info) != 0 || !S_ISREG(info.st_mode)) {
    if (alone) throw usage_error("Slurm jobs need a log that can be read again: a file or a directory");
    return {};
  }
  LogLock lock{try_open(lock_file(log_path), O_RDWR | O_CREAT)};
  if (!lock_byte(lock.file.get(), kDriverByte, alone ? F_WRLCK : F_RDLCK, false)) throw log_is_in_use(log_path);
  lock.claim = claim_log(log_path, reach_of_locks(lock.file.get()), alone);
  for (const std::string& path : alone ? all_log_files(log_path) : Strings())
    lock_byte(try_open(path, O_RDWR).get(), kSupervisorsByte, F_WRLCK, true);
  lock_byte(log.fd(), kSupervisorsByte, F_RDLCK, true);
  return lock;
}

// The caller holds the lock on `byte`. `waiting` is the message to print if another process has the claim.
static Claim await_claim(const std::string& log_path, off_t byte, LockReach reach, const std::string& waiting,
                         const std::function<bool(Micros)>& pause) {
  const Claim::HasEnded has_ended = end_as_seen_with_the_lock(reach);
  Claim claim(claim_path(log_path, sformat("{:x}", byte)), reach);
  std::optional<Claim::Holder> holder = claim.try_take(has_ended);
  if (holder) cli::say(waiting + advice_about(*holder, claim.path()));
  for (Micros time = 20ms; holder && !pause(time); time = std::min<Micros>(time * 2, 1s))
    holder = claim.try_take(has_ended);
  if (!holder) warn_unless_held(claim, reach);
  return claim;
}

LogLock lock_name(const std::string& log_path, const std::string& name) {
  if (log_path.ends_with('/')) make_directories(log_path);
  LogLock lock{try_open(lock_file(log_path), O_RDWR | O_CREAT)};
  if (!lock.file) throw os_error("cannot open the log " + log_path);
  const off_t byte = byte_for(name);
  const std::string waiting = printable(name) + ": waiting for another run-task that is running it";
  if (!lock_byte(lock.file.get(), byte, F_WRLCK, false)) {
    cli::say(waiting);
    lock_byte(lock.file.get(), byte, F_WRLCK, true);
  }
  lock.claim = await_claim(log_path, byte, reach_of_locks(lock.file.get()), waiting, [](Micros time) {
    std::this_thread::sleep_for(time);
    return false;
  });
  return lock;
}

LogLock lock_output(const std::string& log_path, const WantedOutput& output, const std::function<bool(Micros)>& pause) {
  LogLock lock{try_open(lock_file(log_path), is_directory(log_path) ? O_RDWR | O_CREAT : O_RDWR)};
  const off_t byte = byte_for(output.parent + '\0' + output.place);
  const auto waiting = [&output] {
    return sformat("{}: waiting for another run-task that is making {}", printable(output.task), quote(output.path));
  };
  for (bool has_mentioned_wait = false; !lock_byte(lock.file.get(), byte, F_WRLCK, false);) {
    if (!std::exchange(has_mentioned_wait, true)) cli::say(waiting());
    if (pause(50ms)) return {};
  }
  // A claim for each attempt is slow, so it is made only where the lock is not enough.
  static const LockReach reach = reach_of_locks(lock.file.get());
  if (lock.file && reach != LockReach::everywhere) lock.claim = await_claim(log_path, byte, reach, waiting(), pause);
  return lock;
}

std::vector<Owner> claimants(const std::string& log_path) {
  std::vector<Owner> owners;
  for (const std::string& path : all_claims(log_path)) {
    if (const auto holder = Claim::holder_of(path)) owners.push_back(holder->owner);
  }
  return owners;
}

}  // namespace tu::run
