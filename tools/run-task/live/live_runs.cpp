#include "live/live_runs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "fingerprint/range_lock.h"
#include "io/text_input.h"
#include "record/record_reader.h"
#include "sys/paths.h"
#include "sys/shared_files.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

enum class Liveness { alive, dead, unclear };

template <class Content>
Content parsed(JsonParser& parser, std::string_view text) {
  Content content;
  read_json(parser.parse(text), content);
  return content;
}

// Returns nothing while the file is first being written, or if another release wrote it.
std::optional<RunIdentity> read_identity(const std::string& stem) try {
  TextInput input(stem + ".tasks");
  JsonParser parser;
  const auto identity = parsed<RunIdentity>(parser, input.next_line().value_or(""));
  return identity.version == kLiveVersion ? std::optional(identity) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

// The snapshot is absent for an instant whenever it is replaced.
std::optional<Snapshot> read_snapshot(const std::string& stem) {
  for (int tries = 0; tries < 400 && path_exists(stem + ".tasks"); ++tries) {
    if (const auto text = try_read_file(stem + ".now")) {
      JsonParser parser;
      return parsed<Snapshot>(parser, *text);
    }
    std::this_thread::sleep_for(5ms);
  }
  return std::nullopt;
}

// A lock is proof only on its own machine. A file system may not share its locks, or may keep a dead node's locks.
Liveness liveness_of(const std::string& stem, const RunIdentity& identity) {
  static const RunIdentity here = RunIdentity::ours();
  const Fd file = try_open(stem + ".tasks", O_RDONLY);
  if (!file) return Liveness::dead;
  struct flock lock = byte_range(F_RDLCK, 0, 1);
  const bool has_locks = fcntl(file.get(), F_GETLK, &lock) == 0;
  if (identity.boot == here.boot && has_locks) return lock.l_type != F_UNLCK ? Liveness::alive : Liveness::dead;
  return identity.boot != here.boot && identity.machine == here.machine ? Liveness::dead : Liveness::unclear;
}

// Returns whether the run has written within about a heartbeat, by its clock and ours, or writes again while we watch.
bool shows_a_heartbeat(const std::string& stem, Snapshot& snapshot, Clock::time_point since) {
  const Micros age = since_epoch() - snapshot.time;
  if (age > -1s && age < kHeartbeat + 500ms) return true;
  while (Clock::now() - since < kHeartbeat + 2s && age < 10min) {
    std::this_thread::sleep_for(100ms);
    const auto later = read_snapshot(stem);
    if (!later || later->time != snapshot.time) return later.has_value();
  }
  return read_snapshot(stem).value_or(snapshot).time != snapshot.time;
}

std::vector<RosterEntry> read_roster(const std::string& stem, size_t count) {
  std::vector<RosterEntry> roster;
  TextInput input(stem + ".tasks");
  JsonParser parser;
  input.next_line();
  while (roster.size() < count) roster.push_back(parsed<RosterEntry>(parser, input.next_line().value_or("")));
  return roster;
}

Strings stems_in(const std::string& directory) {
  Strings stems;
  for (const std::string& name : try_list_directory(directory)) {
    if (name.ends_with(".tasks")) stems.push_back(sformat("{}/{}", directory, name.substr(0, name.rfind('.'))));
  }
  return stems;
}

bool is_long_silent(const std::string& stem) {
  struct stat info {};
  return status_of((stem + ".now"), info) && since_epoch() - std::chrono::seconds(info.st_mtime) > 10min;
}

// A killed single command is still recorded by its supervisor, so only a driver's files are worth keeping.
bool was_a_driver(const std::string& stem) try {
  JsonParser parser;
  return path_exists(stem + ".cancel") &&
         parsed<Snapshot>(parser, try_read_file(stem + ".now").value_or("")).states.size() > 1;
} catch (const Error&) {
  return false;
}

void remove_files_of_dead_runs(const std::string& log_path, bool spare_drivers) {
  const std::string directory = live_directory(log_path);
  for (const std::string& stem : stems_in(directory)) {
    const auto identity = read_identity(stem);
    const Liveness liveness = identity ? liveness_of(stem, *identity) : Liveness::unclear;
    if (liveness == Liveness::alive || (liveness == Liveness::unclear && !is_long_silent(stem))) continue;
    if (spare_drivers && was_a_driver(stem)) continue;
    for (const char* suffix : {".now", ".new", ".cancel", ".tasks"}) unlink((stem + suffix).c_str());
  }
  rmdir(directory.c_str());
}

}  // namespace

void remove_dead_runs(const std::string& log_path) { remove_files_of_dead_runs(log_path, false); }

Runs find_runs(const std::string& log_path) {
  std::this_thread::sleep_for(250ms);
  remove_files_of_dead_runs(log_path, path_exists(log_path));
  std::vector<LiveRun> found;
  for (const std::string& stem : stems_in(live_directory(log_path))) {
    const auto identity = read_identity(stem);
    const auto snapshot = identity ? read_snapshot(stem) : std::nullopt;
    if (identity && snapshot) found.push_back({stem, *identity, {}, *snapshot});
  }
  const Clock::time_point since = Clock::now();
  Runs runs;
  for (LiveRun& run : found) {
    const Liveness liveness = liveness_of(run.stem, run.identity);
    const bool is_alive = liveness == Liveness::alive ||
                          (liveness == Liveness::unclear && shows_a_heartbeat(run.stem, run.snapshot, since));
    try {
      run.roster = read_roster(run.stem, run.snapshot.states.size());
    } catch (const Error&) {
      continue;  // The run has just ended.
    }
    (is_alive ? runs.live : runs.dead).push_back(std::move(run));
  }
  return runs;
}

bool LiveRun::refresh() {
  const auto later = liveness_of(stem, identity) != Liveness::dead ? read_snapshot(stem) : std::nullopt;
  if (!later) return false;
  snapshot = *later;
  snapshot.states.resize(roster.size(), kOver);
  return true;
}

bool LiveRun::is_cancellable() const { return path_exists(stem + ".cancel"); }

void LiveRun::request_cancel(const std::string& lines) const {
  struct stat info {};
  if (!status_of((stem + ".cancel"), info)) return;  // The run has just ended.
  if (info.st_uid != geteuid())
    throw Error(ErrorKind::system, "another user owns this run, and only they can cancel it");
  if (const Fd file = try_open(stem + ".cancel", O_WRONLY | O_APPEND | O_NOFOLLOW)) write_all(file.get(), lines, stem);
}

}  // namespace tu::run
