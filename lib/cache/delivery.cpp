#include "cache/delivery.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "cache/snapshot.h"
#include "error/error.h"
#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu {
namespace {

// Returns false if something has the name already.
bool take_free_name(const std::string& draft, const std::string& to) {
  if (link(draft.c_str(), to.c_str()) == 0) {
    unlink(draft.c_str());
    return true;
  }
  // On a file system with no hard links, the name is checked and then taken in two steps.
  if (errno == EEXIST || entry_exists(to)) return false;
  rename_path(draft, to);
  return true;
}

// Tasks that run at once often make the same index.
bool are_alike(const std::string& one, const std::string& other) {
  if (const std::string target = link_target(one); !target.empty()) return target == link_target(other);
  return is_regular_file(one) && is_regular_file(other) &&
         Snapshot(one).content_hash() == Snapshot(other).content_hash();
}

}  // namespace

void Delivery::deliver(const std::string& from, const std::string& to, bool replaces, Strings& problems) const {
  struct stat info {};
  if (lstat(from.c_str(), &info) != 0) return;
  // A FIFO or a socket holds no result.
  if (!(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) || S_ISLNK(info.st_mode))) return;
  const bool is_tree = S_ISDIR(info.st_mode);
  if (is_tree && !replaces) {
    const bool is_new = mkdir(to.c_str(), (info.st_mode & 07777) | S_IRWXU) == 0;
    if (!is_new && errno != EEXIST) throw os_error(to);
    if (is_directory(to)) {
      for (const std::string& name : list_directory(from))
        deliver(sformat("{}/{}", from, name), sformat("{}/{}", to, name), false, problems);
      return;
    }
  }

  const std::string mark = "staged-" + random_id().substr(0, 8);
  const std::string draft = sformat("{}/.{}", to.substr(0, to.rfind('/')), mark);
  try {
    if (is_tree) {
      deliver(from, draft, false, problems);
    } else {
      copy(from, draft);
      if (replaces ? std::rename(draft.c_str(), to.c_str()) == 0 : take_free_name(draft, to)) return;
      if (are_alike(draft, to)) return remove_tree(draft);
    }
    const std::string spare = sformat("{}.{}", to, mark);
    rename_path(draft, spare);
    problems.push_back(
        sformat("it wrote {} beside a staged copy, but another is in the way, so it is now {}; give the "
                "task a path that is not staged to write to",
                quote(base_name(to)), spare));
  } catch (const Error&) {
    remove_tree(draft);
    throw;
  }
}

void Delivery::copy(const std::string& from, const std::string& to) const {
  if (std::string target = link_target(from); !target.empty()) {
    if ((target + '/').starts_with(view_ + '/')) target.replace(0, view_.size(), directory_);
    if (symlink(target.c_str(), to.c_str()) != 0) throw os_error(to);
    return;
  }
  const Fd source = open_file(from, O_RDONLY);
  struct stat info {};
  if (fstat(source.get(), &info) != 0) throw os_error(from);
  Fd file = open_file(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
  copy_file_to(source.get(), file.get(), to);
  fchmod(file.get(), info.st_mode & 0777);
  futimens(file.get(), std::array{info.st_atim, info.st_mtim}.data());
  if (close(file.release()) != 0) throw os_error("cannot write " + to);  // NFS reports a full disk only now
}

}  // namespace tu
