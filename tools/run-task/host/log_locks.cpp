#include "host/log_locks.h"

#include <sys/stat.h>

#include "cli/program.h"
#include "fingerprint/range_lock.h"
#include "host/identity.h"
#include "record/log_files.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {

// Byte 0 is the appenders'. These locks belong to the open file, so the supervisors that inherit it keep theirs.
constexpr off_t kDriverByte = 1;
constexpr off_t kSupervisorsByte = 2;
constexpr off_t kFirstNameByte = 3;

static std::string lock_file(const std::string& log_path) {
  return is_directory(log_path) ? log_path + "/.lock" : log_path;
}

// Ranks do the same work side by side, so each has a byte of its own.
static off_t byte_for(std::string_view name) {
  return kFirstNameByte + static_cast<off_t>(hash_bytes(sformat("{} {}", mpi_rank().value_or(0), name)) >> 2);
}

Fd lock_log(const std::string& log_path, Log& log, bool alone) {
  struct stat info {};
  if (log_path == "-" || fstat(log.fd(), &info) != 0 || !S_ISREG(info.st_mode)) {
    if (alone) throw usage_error("Slurm jobs need a log that can be read again: a file or a directory");
    return {};
  }
  Fd file = try_open(lock_file(log_path), O_RDWR | O_CREAT);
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
  Fd file = try_open(lock_file(log_path), O_RDWR | O_CREAT);
  if (!file) throw os_error("cannot open the log " + log_path);
  const off_t byte = byte_for(name);
  if (!lock_byte(file.get(), byte, F_WRLCK, false)) {
    cli::say(printable(name) + ": waiting for another run-task that is running it");
    lock_byte(file.get(), byte, F_WRLCK, true);
  }
  return file;
}

std::optional<Fd> try_lock_output(const std::string& log_path, const std::string& output, const std::string& parent) {
  Fd file = try_open(lock_file(log_path), is_directory(log_path) ? O_RDWR | O_CREAT : O_RDWR);
  if (!lock_byte(file.get(), byte_for(parent + '\0' + output), F_WRLCK, false)) return std::nullopt;
  return file;
}

}  // namespace tu::run
