#include "log.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "base/ids.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/program.h"
#include "site.h"

namespace tu::run {
namespace {

std::string summary_of(const Record& record) {
  std::string text = sformat("run-task: {}: {}", printable(record.name), status_name(record.status));
  if (record.status != Status::ok) text += sformat(" ({})", printable(split(record.error_message, '\n').front()));
  if (record.wall) text += ", " + human_duration(*record.wall);
  if (record.user && record.sys) text += ", CPU " + human_duration(*record.user + *record.sys);
  if (record.mem_bytes) text += ", memory " + human_size(*record.mem_bytes);
  if (record.wait && *record.wait >= std::chrono::milliseconds(100)) text += ", waited " + human_duration(*record.wait);
  if (!record.cpus.empty()) text += ", on CPUs " + format_ranges(record.cpus);
  if (!record.gpus.empty()) text += ", on GPUs " + printable(join(record.gpus, ","));
  return text + '\n';
}

}  // namespace

Log Log::open(const std::string& path) {
  if (path == "-") {
    if (cli::started_closed(STDOUT_FILENO)) throw os_error("cannot write records to stdout", EBADF);
    return {duplicate(STDOUT_FILENO), false};
  }
  std::string file = path;
  struct stat info {};
  const bool exists = stat(path.c_str(), &info) == 0;
  if (path.ends_with('/') || (exists && S_ISDIR(info.st_mode))) {
    make_directories(path);
    file = sformat("{}/{}-{}-{}.jsonl", path, since_epoch().count(), replace_all(host_name(), "/", "_"),
                   random_id().substr(0, 8));
  }
  // A FIFO that we could read ourselves would never report that its reader has gone.
  const bool special = exists && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
  Fd fd = try_open(file, (special ? O_WRONLY : O_RDWR) | O_CREAT | O_APPEND);
  if (!fd && errno == EACCES) fd = try_open(file, O_WRONLY | O_CREAT | O_APPEND);
  if (!fd) throw os_error("cannot open the log " + path);
  return {std::move(fd), false, file};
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

std::string Log::append(const Record& record) {
  std::string line;
  if (readable_) {
    line = summary_of(record);
  } else {
    append_record(line, record);
  }
  return append_lines(line);
}

std::string Log::append_lines(std::string_view lines) {
  try {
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
