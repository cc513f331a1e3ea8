#include "sources/early_history.h"

#include <sys/stat.h>

#include <filesystem>

#include "record/record_reader.h"

namespace tu::run {

// Throws for a log that cannot be read twice.
static std::string state_of(const std::string& log_path) {
  std::string state;
  for (const std::string& file : log_files(log_path)) {
    std::error_code ignored;
    if (file == "-" || !std::filesystem::is_regular_file(file, ignored)) throw data_error("the log is no file");
    // Opening it makes a network file system ask its server.
    struct stat info {};
    fstat(open_file(file, O_RDONLY).get(), &info);
    state += sformat("{} {} {} {}.{}\n", file, info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
  }
  return state;
}

// Where no thread can be had, the reading is put off until take().
EarlyHistory::EarlyHistory(std::string log_path)
    : log_path_(std::move(log_path)),
      history_(std::async(std::launch::async | std::launch::deferred, &EarlyHistory::read_all, this)) {}

// It gives up on all that is out of the ordinary, which History::read() then meets again and deals with.
History EarlyHistory::read_all() {
  state_read_ = state_of(log_path_);
  History history;
  RecordReader reader(/*strict=*/true);
  reader.leave_a_cpu_free();
  reader.read(log_path_, [&](const Record& record) {
    if (is_unwanted_ || !record.parent.empty()) throw data_error("the log is not read ahead");
    history.note(names_.intern(record.name), record);
  });
  return history;
}

History EarlyHistory::take(const History::NumberOf& number_of) {
  try {
    History all = history_.get();
    if (state_of(log_path_) == state_read_)
      return std::move(all).renumbered([&](Node name) { return number_of(names_[name]); });
  } catch (const Error&) {
    names_ = {};
  }
  return History::read(log_path_, number_of);
}

}  // namespace tu::run
