#include "cache/snapshot.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <thread>

#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "text/text.h"

namespace tu {
namespace {

struct stat fresh_status(const std::string& path) {
  struct stat info {};
  if (!status_of(path, info)) throw os_error(path);
  if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
    throw data_error({path}, "only files and directories can be cached");
  open_file(path, O_RDONLY | O_NONBLOCK);  // It must be readable.
  return info;
}

bool has_same_links(const std::string& original, const std::string& other) {
  struct stat first {};
  struct stat second {};
  if (!status_of_entry(original, first) || !status_of_entry(other, second)) return false;
  if (!S_ISDIR(first.st_mode) || !S_ISDIR(second.st_mode)) return first.st_ino == second.st_ino;
  const std::vector<std::string> names = list_directory(original);
  return names == list_directory(other) && std::ranges::all_of(names, [&](const std::string& name) {
           return has_same_links(sformat("{}/{}", original, name), sformat("{}/{}", other, name));
         });
}

}  // namespace

Snapshot::Snapshot(const std::string& path) : path_(path) {
  Digest digest;
  Digest writes;
  // Depth first, so that a loop of links soon meets the kernel's limit.
  for (std::vector<std::string> open{""}; !open.empty();) {
    const std::string relative = std::move(open.back());
    open.pop_back();
    const struct stat info = fresh_status(path + relative);
    members_.push_back({relative, S_ISDIR(info.st_mode), (info.st_mode & S_IXUSR) != 0, info.st_mtim});
    digest.add_field(relative).add_field(sformat("{} {} {} {}.{} {}.{}", info.st_dev, info.st_ino, info.st_size,
                                                 info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                                                 info.st_ctim.tv_nsec));
    writes.add_field(relative).add_field(
        sformat("{} {} {}.{}", info.st_ino, info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec));
    last_change_ = std::max(last_change_, micros(info.st_ctim));
    whole_seconds_ = whole_seconds_ || info.st_ctim.tv_nsec == 0;
    if (!S_ISDIR(info.st_mode)) {
      bytes_ += info.st_size;
      continue;
    }
    for (const std::string& name : list_directory(path + relative)) open.push_back(sformat("{}/{}", relative, name));
  }
  fingerprint_ = digest.hex();
  write_stamp_ = writes.hex();
}

void Snapshot::wait_until_settled() const {
  const Micros tick = whole_seconds_ ? Micros(std::chrono::seconds(2)) : Micros(std::chrono::milliseconds(20));
  std::this_thread::sleep_for(std::clamp(last_change_ + tick - since_epoch(), Micros(0), tick));
}

std::string Snapshot::copy_to(const std::string& destination, const std::function<void(int64_t)>& on_progress) const {
  Digest digest;
  std::string block(kMiB, '\0');
  const bool writes = !destination.empty();
  int64_t done = 0;
  for (const Member& member : members_) {
    const std::string source = path_ + member.relative;
    const std::string copy = destination + member.relative;
    Digest content;
    if (member.is_directory) {
      if (writes) make_directories(copy, 0700);
    } else {
      const Fd from = open_file(source, O_RDONLY);
      const Fd to = writes ? open_file(copy, O_WRONLY | O_CREAT | O_EXCL, member.executable ? 0500 : 0400) : Fd();
      while (const size_t got = read_some(from.get(), block.data(), block.size(), source)) {
        content.add({block.data(), got});
        if (writes) write_all(to.get(), {block.data(), got}, "to the cache");
        if ((done += static_cast<int64_t>(got)) > bytes_) throw data_error({source}, "grew while it was being cached");
        if (on_progress) on_progress(done);
      }
      // With its source's time, a copy looks no newer than the index beside it, and any write to it shows.
      if (writes) futimens(to.get(), std::array{member.modified, member.modified}.data());
    }
    digest.add_field(member.relative)
        .add_field(member.is_directory ? "d"
                   : member.executable ? "x"
                                       : "f")
        .add_field(content.hex());
  }
  for (const Member& member : members_) {
    if (writes && member.is_directory) chmod((destination + member.relative).c_str(), 0500);
  }
  return digest.hex();
}

void link_tree(const std::string& from, const std::string& to) {
  if (has_same_links(from, to)) return;
  remove_tree(to);
  if (!is_directory(from)) {
    if (link(from.c_str(), to.c_str()) != 0) throw os_error(to);
    return;
  }
  const std::string draft = to.substr(0, to.rfind('/')) + "/." + random_id();
  make_directories(draft, 0700);
  for (const std::string& name : list_directory(from))
    link_tree(sformat("{}/{}", from, name), sformat("{}/{}", draft, name));
  chmod(draft.c_str(), 0500);
  if (std::rename(draft.c_str(), to.c_str()) != 0) throw os_error(to);
}

void remove_tree(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return;
  chmod(path.c_str(), 0700);
  for (const std::string& name : list_directory(path)) remove_tree(sformat("{}/{}", path, name));
  if (rmdir(path.c_str()) != 0) throw os_error("cannot remove " + path);
}

}  // namespace tu
