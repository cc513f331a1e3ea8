#include "observer/ledger.h"

#include <sys/stat.h>

#include "files/listings.h"
#include "files/named_files.h"
#include "fingerprint/file_clock.h"

namespace tu::run {

using Type = FileState::Type;

constexpr int64_t kNanosecondsInASecond = 1'000'000'000;

static int64_t nanoseconds_of(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosecondsInASecond + time.tv_nsec);
}

FileState FileState::of(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return {};
  if (S_ISDIR(info.st_mode)) return {Type::directory, info.st_ino};
  if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode)) return {Type::other, info.st_ino};
  return {S_ISREG(info.st_mode) ? Type::file : Type::link, info.st_ino, info.st_size, nanoseconds_of(info.st_mtim)};
}

// A further write would leave the time as it is within a tick, or within the second where only seconds are kept.
static bool is_too_new_for_its_time(const FileState& file) {
  const Micros time(file.nanoseconds / 1000);
  const bool is_whole = file.nanoseconds % kNanosecondsInASecond == 0;
  const Micros age = file_clock() - time;
  return age > -std::chrono::seconds(2) && age <= (is_whole ? std::chrono::seconds(2) : Micros(0));
}

void Ledger::note(const std::string& path, uint8_t uses) {
  if (size() == kMostPaths) return note_escape(sformat("it used more than {} paths", kMostPaths));
  const Node number = paths_.intern(path);
  if (number == entries_.size()) entries_.emplace_back();
  Entry& entry = entries_[number];
  // A task may wait for a file to appear.
  if (entry.first.type == Type::absent && (entry.uses & kMayBeWritten) == 0) entry.first = FileState::of(path);
  const uint8_t new_uses = uses & ~entry.uses;
  entry.uses |= uses;
  if ((new_uses & kListed) != 0) names_[number] = names_listed(path, log_);
  const bool is_first_read = (new_uses & kRead) != 0 && (entry.uses & kMayBeWritten) == 0;
  if (is_first_read && entry.first.type == Type::file) note_first_read(number, path);
}

// A write can put the old time back, as `cp -p` does. Then only the change time shows it, but chmod and a hard link
// alter that too. So the user's own small files are hashed at once, which tells the two apart.
void Ledger::note_first_read(Node number, const std::string& path) {
  constexpr size_t kMostHashedForCertainty = 10'000;
  Entry& entry = entries_[number];
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return;
  entry.changed_at_first_read = nanoseconds_of(info.st_ctim);
  entry.links_at_first_read = info.st_nlink;
  const bool is_cheap =
      info.st_size <= kMiB && first_prints_.size() < kMostHashedForCertainty && !is_a_system_file(path);
  if (!is_cheap && !is_too_new_for_its_time(entry.first)) return;
  FirstPrint first{since_epoch(), fingerprinter_.take(File("", path))};
  if (!first.print.hash.empty()) first_prints_[number] = std::move(first);
}

bool Ledger::was_rewritten(Node number) const {
  const Entry& entry = entries_[number];
  const std::string path(paths_[number]);
  struct stat info {};
  if (entry.changed_at_first_read == 0 || lstat(path.c_str(), &info) != 0) return false;
  if (const auto first = first_prints_.find(number); first != first_prints_.end())
    return fingerprinter_.has_changed_since(first->second.print, first->second.taken, File("", path));
  return nanoseconds_of(info.st_ctim) != entry.changed_at_first_read && info.st_nlink == entry.links_at_first_read;
}

std::optional<Fingerprint> Ledger::first_print_if_current(Node number) const {
  const auto first = first_prints_.find(number);
  if (first == first_prints_.end()) return std::nullopt;
  const Fingerprint& print = first->second.print;
  const bool is_current = print.stamp && print.stamp == fingerprinter_.look_at(File("", print.path)).print.stamp;
  return is_current ? std::optional(print) : std::nullopt;
}

void Ledger::note_escape(std::string reason) {
  if (escape_.empty()) escape_ = std::move(reason);
}

uint8_t Ledger::uses_of(std::string_view path) const {
  const auto number = size() == 0 ? std::nullopt : paths_.find(path);
  return number ? entries_[*number].uses : 0;
}

}  // namespace tu::run
