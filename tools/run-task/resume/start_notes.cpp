#include "resume/start_notes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <set>
#include <thread>

#include "fingerprint/log_places.h"
#include "fingerprint/range_lock.h"
#include "host/containers.h"
#include "host/log_locks.h"
#include "host/process_tree.h"
#include "resume/log_reader.h"
#include "resume/outputs.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/task_files.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSuffix = ".started";

// The first line of the file is its Owner, and each other line is a note. A later one for a name replaces an earlier
// one.
struct Note {
  std::string name;
  std::string id;  // of an attempt that has been started
  std::optional<bool> owed;
  std::string waits_in;  // the id of the run, for a task that waits for a subgraph
  std::string directory;
  Strings outputs;
  std::optional<bool> gathered;
  std::string origin;

  static void each_field(auto& self, auto&& field) {
    field("name", self.name);
    field("id", self.id);
    field("owed", self.owed);
    field("waits_in", self.waits_in);
    field("dir", self.directory);
    field("outputs", self.outputs);
    field("gathered", self.gathered);
    field("origin", self.origin);
  }
};

void append_line(std::string& text, const auto& content) {
  JsonWriter(text).value(content);
  text += '\n';
}

// A crash of the machine may leave any bytes, and such a line says nothing.
template <class Content>
Content parsed(std::string_view line) try {
  thread_local JsonParser parser;
  Content content;
  read_json(parser.parse(line), content);
  return content;
} catch (const Error&) {
  return {};
}

struct KilledRun {
  std::string path;
  Fd lock;
  Owner owner;
  std::map<std::string, Note> notes;
};

// Where two machines do not see each other's locks, only a run's claim shows that it is alive. If the run was known to
// have ended, whoever needed the claim has removed it.
bool may_live_unseen(const KilledRun& run, const std::function<const std::vector<Owner>&()>& claimants) {
  if (run.owner.shares_locks_with_us(reach_of_locks(run.lock.get()))) return false;
  const auto is_it = [&run](const Owner& owner) { return owner.is_same_process(run.owner); };
  return !run.owner.holds_a_claim || std::ranges::any_of(claimants(), is_it);
}

// A run holds a lock on its notes. The supervisor of one command shares it, and takes a moment to write its record.
std::optional<KilledRun> read_if_killed(const std::string& path,
                                        const std::function<const std::vector<Owner>&()>& claimants) {
  KilledRun run{path, try_open(path, O_RDWR | O_NOFOLLOW)};
  const std::string first = run.lock ? read_rest(run.lock.get(), path) : "";
  if (first.find('\n') == std::string::npos) return std::nullopt;
  run.owner = parsed<Owner>(split(first, '\n').front());
  const Fate fate = run.owner.fate();
  if (fate == Fate::alive || (fate == Fate::unknown && may_live_unseen(run, claimants))) return std::nullopt;
  const Clock::time_point patience = Clock::now() + (run.owner.is_on_this_machine() ? 5s : 0s);
  while (!lock_byte(run.lock.get(), 0, F_WRLCK, false)) {
    if (Clock::now() >= patience) return std::nullopt;
    std::this_thread::sleep_for(10ms);
  }
  const std::string text = try_read_file(path).value_or("");
  const std::vector<std::string_view> lines = split(text, '\n');
  for (size_t i = 1; i + 1 < lines.size(); ++i) {
    const Note note = parsed<Note>(lines[i]);
    if (!note.name.empty()) run.notes[note.name] = note;
  }
  return run;
}

std::vector<KilledRun> killed_runs(const std::string& log_path) {
  std::vector<KilledRun> runs;
  const std::string directory = live_directory(log_path);
  std::optional<std::vector<Owner>> owners;
  const auto read_claims = [&]() -> const std::vector<Owner>& {
    return owners ? *owners : owners.emplace(claimants(log_path));
  };
  for (const std::string& name : try_list_directory(directory)) {
    if (auto run =
            name.ends_with(kSuffix) ? read_if_killed(sformat("{}/{}", directory, name), read_claims) : std::nullopt)
      runs.push_back(std::move(*run));
  }
  return runs;
}

// Drops the notes of the tasks that have records. Returns the noted names that have ever succeeded.
std::set<std::string> drop_recorded_notes(const std::string& log_path, std::vector<KilledRun>& runs) {
  std::set<std::string> succeeded;
  each_record(log_path, [&](const Record& record) {
    for (KilledRun& run : runs) {
      const auto note = run.notes.find(record.name);
      if (note == run.notes.end()) continue;
      if (record.status == Status::ok) succeeded.insert(record.name);
      const Note& noted = note->second;
      if (noted.waits_in.empty() ? !noted.id.empty() && noted.id == record.id : noted.waits_in == record.run)
        run.notes.erase(note);
    }
  });
  return succeeded;
}

std::vector<Record> missing_records(const std::string& log_path, const std::vector<KilledRun>& runs,
                                    const std::set<std::string>& succeeded) {
  const std::string base = directory_holding_log(log_path);
  std::vector<Record> records;
  for (const KilledRun& run : runs) {
    for (const auto& [name, note] : run.notes) {
      const bool has_started = !note.id.empty();
      const bool undoes_a_result = (has_started || note.owed) && (succeeded.contains(name) || !note.outputs.empty());
      if (!undoes_a_result && note.waits_in.empty()) continue;
      Record& record = records.emplace_back(Record{.id = has_started ? note.id : random_id(), .name = name});
      record.run = note.waits_in;
      record.directory = note.directory;
      record.noted = since_epoch();
      record.redo = note.owed;
      record.gathered = note.gathered;
      record.origin = note.origin;
      Files outputs;
      for (const std::string& path : note.outputs) outputs.emplace_back(from_cwd(base, note.directory), path);
      record.left = unknown_leftovers(outputs);
      record.set_outcome(has_started ? Status::cancelled : Status::skipped, has_started ? "cancelled" : "stopped",
                         "its run was killed, and left no record of it");
    }
  }
  return records;
}

// Where a supervisor was killed with its run, the command's children live on. Each has its attempt's id in its
// environment. A daemon in a session of its own is left alone, as it would have been.
bool kill_survivors(const KilledRun& run) {
  std::set<std::string> markers;
  for (const auto& [name, note] : run.notes) {
    if (!note.id.empty()) markers.insert("RUN_TASK_ID=" + note.id);
  }
  if (markers.empty() || !run.owner.is_on_this_machine()) return false;
  bool found = false;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = static_cast<pid_t>(to_integer(entry.path().filename().native()).value_or(0));
    if (pid <= 0 || pid == getpid() || getsid(pid) != run.owner.session) continue;
    const std::string environment = try_read_file(entry.path() / "environ").value_or("");
    const auto is_a_marker = [&](std::string_view variable) { return markers.contains(std::string(variable)); };
    if (std::ranges::any_of(split(environment, '\0'), is_a_marker) && kill(pid, SIGKILL) == 0) found = true;
  }
  return found;
}

}  // namespace

void StartNotes::note_forced(std::string_view name) {
  if (!log_path_.empty()) append_line(unwritten_, Note{.name = std::string(name), .owed = true});
}

void StartNotes::note_waiting(std::string_view name, const Settings& settings) {
  if (!log_path_.empty()) append_line(unwritten_, Note{.name = std::string(name), .waits_in = settings.run});
}

void StartNotes::note_submitted(std::string_view name) {
  if (!log_path_.empty()) append_line(unwritten_, Note{std::string(name)});
}

void StartNotes::note_start(const Attempt& attempt, const Settings& settings) {
  if (log_path_.empty()) return;
  Note note{attempt.task.name, attempt.id};
  for (const File& output : outputs_of(attempt.task)) note.outputs.push_back(output.path);
  note.gathered = attempt.files.is_gathered;
  note.origin = attempt.files.origin;
  if (!note.outputs.empty()) note.directory = directory_of(attempt.task, settings);
  append_line(unwritten_, note);
  flush();
}

// A log in a directory that cannot be written has no notes.
void StartNotes::flush() {
  if (unwritten_.empty()) return;
  if (path_.empty()) {
    const std::string directory = live_directory(log_path_);
    path_ = sformat("{}/{}{}", directory, random_id(), kSuffix);
    // A run that is ending removes the directory if it is empty.
    for (int tries = 0; tries < 5 && !file_; ++tries) {
      mkdir(directory.c_str(), 0777);
      file_ = try_open(path_, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    }
    lock_byte(file_.get(), 0, F_WRLCK, false);
    std::string first;
    Owner owner = Owner::ourselves(reach_of_locks(file_.get()));
    owner.holds_a_claim = Claim::is_any_held();
    append_line(first, owner);
    unwritten_.insert(0, first);
  }
  const std::string lines = std::exchange(unwritten_, "");
  if (!file_) return;
  write_all(file_.get(), lines, path_);
  // A node that dies takes with it what it has not sent.
  flush_to_server(file_.get(), path_);
}

void StartNotes::remove() {
  if (!file_) return;
  unlink(path_.c_str());
  file_.reset();
  rmdir(path_.substr(0, path_.rfind('/')).c_str());
}

std::set<std::string> attempts_of_killed_runs(const std::string& log_path) {
  std::set<std::string> ids;
  for (const KilledRun& run : killed_runs(log_path)) {
    for (const auto& [name, note] : run.notes) ids.insert(note.id);
  }
  return ids;
}

std::vector<Record> records_of_killed_runs(const std::string& log_path) {
  std::vector<KilledRun> runs = killed_runs(log_path);
  if (runs.empty()) return {};
  return missing_records(log_path, runs, drop_recorded_notes(log_path, runs));
}

void recover_killed_runs(const std::string& log_path, const std::function<Log&()>& log) {
  std::vector<KilledRun> runs = killed_runs(log_path);
  if (runs.empty()) return;
  const std::set<std::string> succeeded = drop_recorded_notes(log_path, runs);
  const Clock::time_point patience = Clock::now() + 60s;
  while (std::ranges::any_of(runs, kill_survivors)) {
    if (Clock::now() > patience)
      throw Error(ErrorKind::system,
                  "a killed run on this log has left processes that SIGKILL has not ended within a minute; try again "
                  "once they are gone");
    std::this_thread::sleep_for(10ms);
  }
  for (const KilledRun& run : runs) {
    for (const auto& [name, note] : run.notes) {
      if (!note.id.empty() && run.owner.is_on_this_machine()) end_containers(note.id);
    }
  }
  if (const std::vector<Record> records = missing_records(log_path, runs, succeeded); !records.empty())
    log().append_or_throw(records);
  for (const KilledRun& run : runs) unlink(run.path.c_str());
  runs.clear();  // NFS removes a file only once it is closed.
  rmdir(live_directory(log_path).c_str());
}

}  // namespace tu::run
