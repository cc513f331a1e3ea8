#include "driver/resume.h"

#include <sys/stat.h>
#include <unistd.h>

#include <unordered_set>

#include "base/ids.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/program.h"
#include "job.h"
#include "record/record_reader.h"

#ifndef F_OFD_SETLK  // glibc before 2.20
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif

namespace tu::run {
namespace {

// Byte 0 is the appenders'. These locks belong to the open file, so the supervisors that inherit it keep theirs.
constexpr off_t kDriverByte = 1;
constexpr off_t kSupervisorsByte = 2;

// False only if someone else has it: on a file system with no locks, there is nothing to be done.
bool lock_byte(int fd, off_t byte, short type, bool wait) {
  struct flock range {};
  range.l_type = type;
  range.l_start = byte;
  range.l_len = 1;
  return fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace

DriverLock::DriverLock(const std::string& log_path, Log& log, bool alone) {
  struct stat info {};
  if (log_path == "-" || fstat(log.fd(), &info) != 0 || !S_ISREG(info.st_mode)) {
    if (alone) throw usage_error("--resume needs a log that it can read again: a file or a directory");
    return;
  }
  file_ = try_open(is_directory(log_path) ? log_path + "/.lock" : log_path, O_RDWR | O_CREAT);
  if (!lock_byte(file_.get(), kDriverByte, alone ? F_WRLCK : F_RDLCK, false)) {
    throw Error(ErrorKind::system, log_path + ": another run-task is running a graph on this log");
  }
  for (const std::string& path : alone ? log_files(log_path) : Strings())
    lock_byte(try_open(path, O_RDWR).get(), kSupervisorsByte, F_WRLCK, true);
  lock_byte(log.fd(), kSupervisorsByte, F_RDLCK, true);
}

std::vector<LastAttempt> read_last_attempts(const std::string& log_path, const Plan& plan) {
  std::vector<LastAttempt> attempts(plan.size());
  if (access(log_path.c_str(), F_OK) != 0) return attempts;
  RecordReader reader;
  std::unordered_set<std::string> ids;
  std::vector<Record> enclosed;
  for (const std::string& file : log_files(log_path)) {
    TextInput input(file);
    reader.read(input, [&](const Record& record) {
      const auto task = plan.find(record.name);
      if (!task) return;
      ids.insert(record.id);
      if (record.parent.empty()) return attempts[*task].note(record);
      enclosed.push_back(record);
    });
  }
  // What ran inside one of the tasks may share a name with another.
  for (const Record& record : enclosed) {
    if (!ids.contains(record.parent)) attempts[plan.find(record.name).value_or(0)].note(record);
  }
  if (const std::string warning = reader.warning(); !warning.empty()) cli::warn(warning);
  return attempts;
}

std::vector<bool> finished_tasks(const Plan& plan, const std::vector<LastAttempt>& attempts, const Strings& redo) {
  std::vector<bool> finished(plan.size(), true);
  for (const std::string& name : redo) {
    const auto task = plan.find(name);
    if (!task) throw usage_error("--redo: " + quote(name) + " is no task");
    finished[*task] = false;
  }
  for (const Node task : topological_order(plan.successors())) {
    const LastAttempt& last = attempts[task];
    finished[task] = finished[task] && last.ok() && last.spec == hash_bytes(spec_of(plan.task(task)));
    for (const Node next : plan.successors()[task]) {
      // One run kept its tasks in order, whatever the clocks of two hosts say.
      const bool known_in_order = last.run == attempts[next].run && last.host != attempts[next].host;
      if (!finished[task] || (last.start > attempts[next].start && !known_in_order)) finished[next] = false;
    }
  }
  return finished;
}

}  // namespace tu::run
