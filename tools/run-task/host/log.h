// Appends records to the log. Any number of processes may share one log.
#pragma once

#include "record/record.h"
#include "sys/fd.h"

namespace tu::run {

class Log {
 public:
  // "-" is stdout. A directory, or a path that ends in a slash, gets a new file in it. Files there are named by the
  // clock, and are read in order of name. Place::last names the file after all the others whatever the clock says, at
  // the cost of listing them.
  enum class Place { by_the_clock, last };
  static Log open(const std::string& path, Place place = Place::last);
  // `readable` writes a summary for people in place of each record.
  Log(Fd fd, bool readable, std::string path = "") : fd_(std::move(fd)), readable_(readable), path_(std::move(path)) {}

  Log(Log&&) = default;
  Log& operator=(Log&&) = delete;
  // A file that open() has made in a directory is removed if it is still empty, so that idle runs leave no litter.
  ~Log();

  int fd() const { return fd_.get(); }
  // Returns the path of the regular file that open() chose. If that is deleted or moved, the next append makes it
  // again.
  const std::string& path() const { return path_; }

  // If the append fails, the records go to stderr and the reason is returned.
  [[nodiscard]] std::string append(std::span<const Record> records);
  [[nodiscard]] std::string append(const Record& record) { return append({&record, 1}); }
  [[nodiscard]] std::string append_lines(std::string_view lines);
  void append_or_throw(const std::vector<Record>& records);

 private:
  void append_in_turn(std::string_view lines);
  void reopen_if_gone();
  bool last_line_is_torn();

  Fd fd_;
  bool readable_;
  std::string path_;
  bool is_in_a_directory_ = false;
  std::optional<bool> may_be_shared_;  // The first append finds out whether other machines may write the file.
  Fd reader_;                          // This opens the same file, where `fd_` cannot read it.
};

}  // namespace tu::run
