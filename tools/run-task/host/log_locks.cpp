#include "host/log_locks.h"

#include <sys/stat.h>

#include "cli/program.h"
#include "host/identity.h"
#include "host/range_lock.h"
#include "record/log_files.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {

// Byte 0 is the appenders'. These locks belong to the open file, so the supervisors that inherit it keep theirs.
constexpr off_t kDriverByte = 1;
constexpr off_t kSupervisorsByte = 2;
constexpr off_t kFirstNameByte = 3;

constexpr std::string_view kUnreadable = "--resume needs a log that it can read again: a file or a directory";

// False only if someone else has it: on a file system with no locks, there is nothing to be done.
static bool lock_byte(int fd, off_t byte, short type, bool wait) {
  struct flock range = byte_range(type, byte, 1);
  return fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

Fd lock_log(const std::string& log_path, Log& log, bool alone) {
  struct stat info {};
  if (log_path == "-" || fstat(log.fd(), &info) != 0 || !S_ISREG(info.st_mode)) {
    if (alone) throw usage_error(std::string(kUnreadable));
    return {};
  }
  Fd file = try_open(is_directory(log_path) ? log_path + "/.lock" : log_path, O_RDWR | O_CREAT);
  if (!lock_byte(file.get(), kDriverByte, alone ? F_WRLCK : F_RDLCK, false)) {
    throw Error(ErrorKind::system, log_path + ": another run-task is running a graph on this log");
  }
  for (const std::string& path : alone ? log_files(log_path) : Strings())
    lock_byte(try_open(path, O_RDWR).get(), kSupervisorsByte, F_WRLCK, true);
  lock_byte(log.fd(), kSupervisorsByte, F_RDLCK, true);
  return file;
}

Fd lock_name(const std::string& log_path, const std::string& name) {
  if (log_path.ends_with('/')) make_directories(log_path);
  const std::string path = is_directory(log_path) ? log_path + "/.lock" : log_path;
  struct stat info {};
  if (stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) throw usage_error(std::string(kUnreadable));
  Fd file = try_open(path, O_RDWR | O_CREAT);
  if (!file) throw os_error("cannot open the log " + log_path);
  const uint64_t hash = hash_bytes(sformat("{} {}", mpi_rank().value_or(0), name));
  const off_t byte = kFirstNameByte + static_cast<off_t>(hash >> 2);
  if (!lock_byte(file.get(), byte, F_WRLCK, false)) {
    cli::say(printable(name) + ": waiting for another run-task that is running it");
    lock_byte(file.get(), byte, F_WRLCK, true);
  }
  return file;
}

}  // namespace tu::run
