#include "resume/log_reader.h"

#include <sys/stat.h>

#include <algorithm>

#include "resume/log_search.h"
#include "sys/shared_files.h"

namespace tu::run {

Strings files_of_log(const std::string& log_path) { return path_exists(log_path) ? log_files(log_path) : Strings(); }

std::string each_record(const std::string& log_path, const RecordReader::Visit& visit, bool leaves_a_cpu_free) {
  RecordReader reader;
  if (leaves_a_cpu_free) reader.leave_a_cpu_free();
  for (const std::string& file : files_of_log(log_path)) {
    TextInput input(file);
    reader.read(input, visit);
  }
  return reader.warning();
}

void each_record_named(const std::string& log_path, const Strings& names, const RecordReader::Visit& visit) {
  RecordReader reader;
  for (const std::string& file : files_of_log(log_path)) {
    for (const std::string& line : lines_that_may_name(file, names)) {
      reader.read_line(line, {file}, [&](Record& record) {
        if (std::ranges::count(names, record.name) > 0) visit(record);
      });
    }
  }
}

std::string stamp_of_file(const struct stat& info) {
  return sformat("{} {} {}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

int64_t size_of_log(const std::string& log_path) {
  int64_t bytes = 0;
  for (const std::string& file : files_of_log(log_path)) {
    struct stat info {};
    if (!status_of(file, info) || !S_ISREG(info.st_mode)) return 0;
    bytes += info.st_size;
  }
  return bytes;
}

std::string state_of_log(const std::string& log_path) {
  std::string state;
  for (const std::string& file : files_of_log(log_path)) {
    struct stat info {};
    if (!status_of(file, info) || !S_ISREG(info.st_mode)) return "";
    if (info.st_size == 0) continue;
    state += sformat("{} {}\n", file, stamp_of_file(info));
  }
  return state;
}

}  // namespace tu::run
