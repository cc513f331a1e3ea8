#include "host/log.h"

#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "cli/program.h"
#include "fingerprint/log_places.h"
#include "host/claim.h"
#include "host/identity.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu::run {

using namespace std::chrono_literals;

static std::string summary_of(const Record& record) {
  std::string text = sformat("run-task: {}: {}", printable(record.name), status_name(record.status));
  if (record.status != Status::ok) text += sformat(" ({})", printable(split(record.error.message, '\n').front()));
  if (record.wall) text += ", " + human_duration(*record.wall);
  if (record.user && record.sys) text += ", CPU " + human_duration(*record.user + *record.sys);
  if (record.mem_bytes) text += ", memory " + human_size(*record.mem_bytes);
  if (record.wait && *record.wait >= std::chrono::milliseconds(100)) text += ", waited " + human_duration(*record.wait);
  if (!record.cpus.empty()) text += ", on CPUs " + format_ranges(record.cpus);
  if (!record.gpus.empty()) text += ", on GPUs " + printable(join(record.gpus, ","));
  return text + '\n';
}

// Returns the number in the name of a file that open() has made in a log directory.
static std::optional<int64_t> number_in_a_log_directory(std::string_view name) {
  const std::string_view number = split(name, '-').front();
  return number.size() == 16 && name.ends_with(".jsonl") ? to_integer(number) : std::nullopt;
}

// Only one machine writes a file of a log directory, or a rank's own file among Slurm's bookkeeping.
static bool is_written_from_one_machine(const std::string& path) {
  const std::string_view directory = parent_key(path);
  return number_in_a_log_directory(base_name(path)) || directory.ends_with(".slurm") ||
         directory.ends_with(".slurm/jobs");
}

static int64_t number_after_all_in(const std::string& directory) {
  int64_t next = 0;
  for (const std::string& name : list_directory(directory))
    next = std::max(next, number_in_a_log_directory(name).value_or(-1) + 1);
  return next;
}

Log Log::open(const std::string& path, Place place) {
  if (path == "-") {
    if (cli::started_closed(STDOUT_FILENO)) throw os_error("cannot write records to stdout", EBADF);
    return {duplicate(STDOUT_FILENO), false};
  }
  std::string file = path;
  struct stat info {};
  const bool exists = status_of(path, info);
  if (path.ends_with('/') || (exists && S_ISDIR(info.st_mode))) {
    make_directories(path);
    const int64_t number = std::max(since_epoch().count(), place == Place::last ? number_after_all_in(path) : 0);
    file = sformat("{}/{}-{}-{}.jsonl", path, number, replace_all(host_name(), "/", "_"), random_id().substr(0, 8));
  }
  // A FIFO that we could read ourselves would never report that its reader has gone.
  const bool special = exists && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
  Fd fd = try_open(file, (special ? O_WRONLY : O_RDWR) | O_CREAT | O_APPEND);
  if (!fd && errno == EACCES) fd = try_open(file, O_WRONLY | O_CREAT | O_APPEND);
  if (!fd) throw os_error("cannot open the log " + path);
  Log log(std::move(fd), false, special ? "" : file);
  log.is_in_a_directory_ = file != path;
  return log;
}

Log::~Log() {
  struct stat info {};
  if (!is_in_a_directory_ || !fd_ || !status_of(path_, info) || info.st_size > 0) return;
  fd_.reset();  // NFS would keep an open file under another name.
  unlink(path_.c_str());
}

void Log::reopen_if_gone() {
  struct stat named {};
  struct stat held {};
  if (path_.empty()) return;
  const bool exists = status_of(path_, named);
  if (exists ? fstat(fd(), &held) == 0 && held.st_ino == named.st_ino : errno != ENOENT && errno != ESTALE) return;
  if (const size_t slash = path_.rfind('/'); slash != std::string::npos && slash > 0)
    make_directories(path_.substr(0, slash));
  // O_EXCL lets only one of the log's writers find it missing, so the warning is given once.
  if (try_open(path_, O_WRONLY | O_CREAT | O_EXCL)) {
    cli::warn(path_ + ": the log was deleted or moved during the run; a new one gets the later records");
  }
  fd_ = open_file(path_, O_RDWR | O_CREAT | O_APPEND);
  reader_.reset();
}

bool Log::last_line_is_torn() {
  struct stat info {};
  if (fstat(fd(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0) return false;
  char last = '\n';
  if (pread(reader_ ? reader_.get() : fd(), &last, 1, info.st_size - 1) < 0 && !reader_) {
    reader_ = try_open(sformat("/proc/self/fd/{}", fd()), O_RDONLY);
    if (pread(reader_.get(), &last, 1, info.st_size - 1) < 0) return false;
  }
  return last != '\n';
}

std::string Log::append(std::span<const Record> records) {
  std::string lines;
  for (const Record& record : records) {
    if (readable_) lines += summary_of(record);
    if (!readable_) append_record(lines, record);
  }
  return append_lines(lines);
}

void Log::append_or_throw(const std::vector<Record>& records) {
  if (const std::string problem = append(records); !problem.empty()) throw Error(ErrorKind::system, problem);
}

// Appending is not atomic among the clients of a network file system, and its locks may not reach them all. Opening
// the file within the turn tells its true end, and closing it sends the lines to the server.
void Log::append_in_turn(std::string_view lines) {
  // A turn takes milliseconds. Its holder is taken for dead after this many tries, which take half a minute or more.
  constexpr int kMostTries = 1000;
  std::map<std::string, int> tries;
  const auto has_ended = [&tries](const Claim::Holder& holder) {
    const Fate fate = holder.owner.fate();
    return fate == Fate::ended || (fate == Fate::unknown && ++tries[holder.text] > kMostTries);
  };
  Claim turn(live_directory(path_) + "/append.claim", LockReach::nowhere, Claim::Span::moment);
  for (Micros pause = 1ms; turn.try_take(has_ended); pause = std::min<Micros>(pause * 2, 30ms))
    std::this_thread::sleep_for(pause);
  reopen_if_gone();
  Fd file = open_file(path_, O_WRONLY | O_APPEND);
  write_all(file.get(), sformat("{}{}", last_line_is_torn() ? "\n" : "", lines), "the log");
  if (close(file.release()) != 0) throw os_error("cannot write the log");
}

std::string Log::append_lines(std::string_view lines) {
  try {
    reopen_if_gone();
    if (!may_be_shared_) may_be_shared_ = is_shared(fd());
    const WriteTurn turn(fd());
    if (*may_be_shared_ && !path_.empty() && !is_written_from_one_machine(path_)) {
      append_in_turn(lines);
      return "";
    }
    if (last_line_is_torn()) write_all(fd(), "\n", "the log");
    write_all(fd(), lines, "the log");
    if (*may_be_shared_) flush_to_server(fd(), "the log");
    return "";
  } catch (const Error& error) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, lines.data(), lines.size());
    return error.what();
  }
}

}  // namespace tu::run
