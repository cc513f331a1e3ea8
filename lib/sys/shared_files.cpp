#include "sys/shared_files.h"

#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <unordered_map>

#include "sys/fd.h"
#include "sys/paths.h"
#include "text/text.h"

namespace tu {
namespace {

// statx(2) came with Linux 4.11, and the programs are also built against older headers.
#if defined(SYS_statx)
constexpr long kStatx = SYS_statx;
#elif defined(__x86_64__)
constexpr long kStatx = 332;
#elif defined(__powerpc__)
constexpr long kStatx = 383;
#else
constexpr long kStatx = 291;
#endif
constexpr int kAskTheServer = 0x2000;  // AT_STATX_FORCE_SYNC
constexpr unsigned kBasicFields = 0x7ff;

struct ExtendedStatus {
  struct Time {
    int64_t seconds;
    uint32_t nanoseconds;
    uint32_t unused;
  };
  uint32_t mask, block_size;
  uint64_t attributes;
  uint32_t links, user, group;
  uint16_t mode, unused;
  uint64_t inode, size, blocks, attributes_mask;
  Time accessed, born, changed, modified;
  uint32_t special_major, special_minor, device_major, device_minor;
  std::array<uint64_t, 14> spare;
};
static_assert(sizeof(ExtendedStatus) == 256);

bool ask_for_status(const std::string& path, int flags, struct stat& info) {
  ExtendedStatus answer;
  if (syscall(kStatx, AT_FDCWD, path.c_str(), flags | kAskTheServer, kBasicFields, &answer) != 0) {
    if (errno != ENOSYS && errno != EPERM) return false;
    // On an older kernel, or in a container that forbids the call, only opening a file makes NFS ask.
    if (fstatat(AT_FDCWD, path.c_str(), &info, flags) != 0) return false;
    if ((S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)) && is_shared(path, info))
      fstat(Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(), &info);
    return true;
  }
  info = {};
  info.st_dev = makedev(answer.device_major, answer.device_minor);
  info.st_rdev = makedev(answer.special_major, answer.special_minor);
  info.st_ino = answer.inode;
  info.st_mode = answer.mode;
  info.st_nlink = answer.links;
  info.st_uid = answer.user;
  info.st_gid = answer.group;
  info.st_size = static_cast<off_t>(answer.size);
  info.st_mtim = {answer.modified.seconds, answer.modified.nanoseconds};
  info.st_ctim = {answer.changed.seconds, answer.changed.nanoseconds};
  return true;
}

// On Lustre statfs() asks every server, so each device is asked about once.
bool is_shared_device(dev_t device, const auto& call_statfs) {
  constexpr std::array<uint32_t, 21> kLocalTypes{
      0xEF53,      // ext2, ext3 and ext4
      0x58465342,  // XFS
      0x9123683E,  // Btrfs
      0x2FC12FC1,  // ZFS
      0xF2F52010,  // F2FS
      0xCA451A4E,  // bcachefs
      0x3153464A,  // JFS
      0xF15F,      // eCryptfs
      0x4D44,      // FAT
      0x2011BAB0,  // exFAT
      0x5346544E,  // NTFS
      0x7366746E,  // NTFS, by the newer driver
      0x794C7630,  // overlayfs
      0x73717368,  // SquashFS
      0xE0F5E1E2,  // EROFS
      0x01021994,  // tmpfs
      0x858458F6,  // ramfs
      0x9FA0,      // proc
      0x62656572,  // sysfs
      0x1CD1,      // devpts
      0x50495045,  // pipes
  };
  thread_local std::unordered_map<dev_t, bool> known;
  if (const auto entry = known.find(device); entry != known.end()) return entry->second;
  struct statfs system {};
  if (call_statfs(system) != 0) return true;
  return known[device] = std::ranges::count(kLocalTypes, static_cast<uint32_t>(system.f_type)) == 0;
}

// How many DirectoriesAtRest objects this thread has, and how many times that has gone from none to one.
thread_local int rests_held = 0;
thread_local int64_t rests_begun = 0;

// Empty for "." and "/".
std::string_view directory_of(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  if (path == "." || path == "/") return {};
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

bool look_up(const std::string& path, struct stat& info, int links_left);

void refresh_directories(const std::string& path, int links_left) {
  constexpr int64_t kForEver = -1;
  constexpr size_t kMostRemembered = 10'000;
  // For each directory, the number of the DirectoriesAtRest period in which it was last asked about.
  thread_local std::unordered_map<std::string, int64_t> settled;
  if (path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with("/dev/")) return;
  const std::string directory(directory_of(path));
  if (directory.empty()) return;
  const int64_t rest = rests_held > 0 ? rests_begun : 0;
  const auto known = settled.find(directory);
  if (known != settled.end() && (known->second == kForEver || known->second == rest)) return;
  struct stat info {};
  const bool is_local = look_up(directory, info, links_left) && !is_shared(directory, info);
  if (settled.size() >= kMostRemembered) settled.clear();
  if (is_local || rest != 0) settled[directory] = is_local ? kForEver : rest;
}

// A link's target has directories of its own.
bool look_up(const std::string& path, struct stat& info, int links_left) {
  refresh_directories(path, links_left);
  if (!ask_for_status(path, AT_SYMLINK_NOFOLLOW, info)) return false;
  if (!S_ISLNK(info.st_mode)) return true;
  std::array<char, PATH_MAX> text;
  const ssize_t size = links_left > 0 ? readlink(path.c_str(), text.data(), text.size()) : 0;
  if (size > 0) {
    const std::string target(text.data(), static_cast<size_t>(size));
    // Halving bounds the work where links lead through one another in a circle.
    look_up(target.starts_with('/') ? target : sformat("{}/{}", directory_of(path), target), info, links_left / 2);
  }
  return ask_for_status(path, 0, info);
}

// The count is halved at each link, so this follows a chain of four.
constexpr int kLinks = 8;

}  // namespace

bool status_of(const std::string& path, struct stat& info) { return look_up(path, info, kLinks); }

bool status_of_entry(const std::string& path, struct stat& info) {
  refresh_directories(path, kLinks);
  return ask_for_status(path, AT_SYMLINK_NOFOLLOW, info);
}

void refresh_directories_of(const std::string& path) { refresh_directories(path, kLinks); }

DirectoriesAtRest::DirectoriesAtRest() {
  if (rests_held++ == 0) ++rests_begun;
}

DirectoriesAtRest::~DirectoriesAtRest() { --rests_held; }

bool is_shared(int fd) {
  struct stat info {};
  return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
         is_shared_device(info.st_dev, [fd](struct statfs& system) { return fstatfs(fd, &system); });
}

bool is_shared(const std::string& path, const struct stat& info) {
  return is_shared_device(info.st_dev, [&path](struct statfs& system) { return statfs(path.c_str(), &system); });
}

bool mount_has_shared_locks(std::string_view type, std::string_view options) {
  const std::vector<std::string_view> words = split(options, ',');
  const auto has = [&words](std::string_view word) { return std::ranges::count(words, word) > 0; };
  if (type == "nfs" || type == "nfs4") return has("local_lock=none") || has("local_lock=flock");
  return type == "lustre" ? has("flock") : is_one_of(type, {"gpfs", "ceph"});
}

bool has_shared_locks(int fd) {
  struct stat info {};
  if (!is_shared(fd) || fstat(fd, &info) != 0) return true;
  const std::string device = sformat("{}:{}", major(info.st_dev), minor(info.st_dev));
  const std::string mounts = try_read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    // The third field is the device, and the last three are the type, the source and the options.
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() >= 10 && fields[2] == device) return mount_has_shared_locks(fields.end()[-3], fields.back());
  }
  return false;
}

void flush_to_server(int fd, std::string_view name) {
  if (!is_shared(fd) || close(duplicate(fd).release()) == 0) return;
  const int code = errno;
  throw os_error(sformat("cannot write {}", name), code);
}

}  // namespace tu
