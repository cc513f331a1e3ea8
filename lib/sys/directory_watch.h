// Tells what has changed in some files and directories since they were looked at, so that they need not be again.
//
// It rests on inotify, which hears only of this machine's changes. So it refuses a shared file system, and its user
// must then look for itself. It must be used on the thread that made it.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace tu {

class Notifier;

class DirectoryWatch {
 public:
  enum class Interest { names, contents };
  struct News {
    bool is_complete = true;         // false if some of it has been lost
    std::vector<std::string> names;  // of the entries that have changed, perhaps repeated; empty for a watched file
  };

  explicit DirectoryWatch(Interest interest);
  DirectoryWatch(const DirectoryWatch&) = delete;
  DirectoryWatch& operator=(const DirectoryWatch&) = delete;
  ~DirectoryWatch();

  // Links are followed. It returns false on a shared file system, and at the kernel's limits.
  bool add(const std::string& path);
  // Returns what has changed since the last call.
  News take_news();

 private:
  friend class Notifier;

  std::shared_ptr<Notifier> notifier_;
  Interest interest_;
  std::vector<int> numbers_;
  News news_;
};

}  // namespace tu
