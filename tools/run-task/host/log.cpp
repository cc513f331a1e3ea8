#include "host/log.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/program.h"
#include "host/identity.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {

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

static int64_t number_after_all_in(const std::string& directory) {
  int64_t next = 0;
  for (const std::string& name : list_directory(directory)) {
    const std::string_view number = split(name, '-').front();
    if (number.size() == 16 && name.ends_with(".jsonl")) next = std::max(next, to_integer(number).value_or(0) + 1);
  }
  return next;
}

Log Log::open(const std::string& path, Place place) {
  if (path == "-") {
    if (cli::started_closed(STDOUT_FILENO)) throw os_error("cannot write records to stdout", EBADF);
    return {duplicate(STDOUT_FILENO), false};
  }
  std::string file = path;
  struct stat info {};
  const bool exists = stat(path.c_str(), &info) == 0;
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
  return {std::move(fd), false, special ? "" : file};
}

void Log::reopen_if_gone() {
  struct stat named {};
  struct stat held {};
  if (path_.empty()) return;
  const bool exists = stat(path_.c_str(), &named) == 0;
  if (exists ? fstat(fd(), &held) == 0 && held.st_ino == named.st_ino : errno != ENOENT && errno != ESTALE) return;
  if (const size_t slash = path_.rfind('/'); slash != std::string::npos && slash > 0)
    make_directories(path_.substr(0, slash));
  // Of all its writers, only one finds it missing.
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

std::string Log::append_lines(std::string_view lines) {
  try {
    reopen_if_gone();
    const WriteTurn turn(fd());
    if (last_line_is_torn()) write_all(fd(), "\n", "the log");
    write_all(fd(), lines, "the log");
    return "";
  } catch (const Error& error) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, lines.data(), lines.size());
    return error.what();
  }
}

}  // namespace tu::run
