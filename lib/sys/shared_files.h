// Seeing files as they are now, where other machines change them too.
//
// An NFS client believes for up to a minute what it last learnt of a file, and of which names a directory has. It
// forgets a directory's names once it learns that the directory has changed. So whatever looks a path up here first
// asks the server about each directory on the way. On a local file system, that is done once for each directory.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace tu {

// These are stat() and lstat(), with no answer taken from a cache. They return false and set errno on failure.
bool status_of(const std::string& path, struct stat& info);
bool status_of_entry(const std::string& path, struct stat& info);
// Makes the next system call on the path find the file that has that name now.
void refresh_directories_of(const std::string& path);

// While a DirectoriesAtRest lives, its thread asks about each directory only once. It is for looking at many files as
// of one moment.
class DirectoriesAtRest {
 public:
  DirectoriesAtRest();
  DirectoriesAtRest(const DirectoriesAtRest&) = delete;
  DirectoriesAtRest& operator=(const DirectoriesAtRest&) = delete;
  ~DirectoriesAtRest();
};

// Whether the file system may be one that other machines write too. That is any which is not known to be local.
bool is_shared(int fd);
bool is_shared(const std::string& path, const struct stat& info);
// Whether a lock on the file is known to hold on other machines too. It does not under NFS's nolock, under Lustre's
// localflock and noflock, or by default on BeeGFS. On a local file system there is no other machine.
bool has_shared_locks(int fd);
// The same for a file system of this type and these options, as /proc/self/mountinfo gives them.
bool mount_has_shared_locks(std::string_view type, std::string_view options);

// A network file system reports a full disk or quota only when a file is closed. This throws what closing `fd` would
// report, and leaves it open. Like closing, it ends a WriteTurn on the file.
void flush_to_server(int fd, std::string_view name);

}  // namespace tu
