// A file, or a directory's tree, as it stood at one moment.
#pragma once

#include <ctime>
#include <functional>

#include "text/units.h"

namespace tu {

class Snapshot {
 public:
  // Follows symbolic links. Anything but files and directories is refused.
  explicit Snapshot(const std::string& path);

  int64_t bytes() const { return bytes_; }
  // A hash of sizes, inodes and times, which is the same for as long as nothing changes.
  const std::string& fingerprint() const { return fingerprint_; }
  // Like the fingerprint, but without change times, so that a new hard link does not alter it.
  const std::string& write_stamp() const { return write_stamp_; }
  // Returns once any further change is sure to alter the fingerprint, whose times are only so fine.
  void wait_until_settled() const;

  // Makes a read-only copy at `destination`, unless that is empty, and returns the hash of its content.
  // `on_progress` gets the bytes done so far, and may throw to give up.
  std::string copy_to(const std::string& destination, const std::function<void(int64_t)>& on_progress) const;
  // The hash that copy_to() would return.
  std::string content_hash() const { return copy_to("", {}); }

 private:
  struct Member {
    std::string relative;  // empty, or starting with a slash
    bool is_directory;
    bool executable;
    timespec modified;
  };

  std::string path_;
  std::vector<Member> members_;  // parents first
  int64_t bytes_ = 0;
  std::string fingerprint_;
  std::string write_stamp_;
  Micros last_change_{};
  bool whole_seconds_ = false;
};

// Gives a read-only file or tree a second name, with hard links. A name that has just those links already is kept.
void link_tree(const std::string& from, const std::string& to);
// Removes a tree, read-only directories too. It need not exist.
void remove_tree(const std::string& path);

}  // namespace tu
