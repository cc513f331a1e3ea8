#include "fingerprint/fingerprinter.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "fingerprint/directory_looks.h"
#include "fingerprint/file_clock.h"
#include "fingerprint/hash_cache.h"
#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/disk_matches.h"
#include "task/task_paths.h"

namespace tu {
namespace {

using namespace std::chrono_literals;
using Type = DirectoryEntry::Type;

// jq and JavaScript keep whole numbers of this size as they are.
constexpr uint64_t kStampMask = (uint64_t{1} << 52) - 1;

Micros time_of(const struct stat& info) {
  const int64_t whole = std::clamp<int64_t>(info.st_mtim.tv_sec, 0, kLargestAmount / 1'000'000 - 1);
  return Micros(whole * 1'000'000 + info.st_mtim.tv_nsec / 1000);
}

// The device is left out, because nodes number a shared one differently.
uint64_t stamp_of(const struct stat& info) {
  const std::array<int64_t, 6> parts{static_cast<int64_t>(info.st_ino),
                                     info.st_size,
                                     info.st_mtim.tv_sec,
                                     info.st_mtim.tv_nsec,
                                     info.st_ctim.tv_sec,
                                     info.st_ctim.tv_nsec};
  return hash_bytes({reinterpret_cast<const char*>(parts.data()), sizeof parts});
}

// An entry's part in a directory's listing or hash. The parts are added up, so that their order does not matter.
uint64_t part_of(const DirectoryEntry& entry, const std::function<std::string(const DirectoryEntry&)>& describe) {
  if (entry.type == Type::file) return hash_bytes(entry.name + '\0' + describe(entry));
  if (entry.type == Type::repeated_link) return hash_bytes(entry.name + '\0' + link_target(entry.place));
  return entry.type == Type::empty_directory ? hash_bytes(entry.name + '/') : 0;
}

// Returns a hash of blocks that are spread evenly from the file's first byte to its last.
std::string sample_of_file(const std::string& place, int64_t size, int64_t blocks) {
  const Fd file = try_open(place, O_RDONLY | O_NONBLOCK);
  Digest digest;
  std::array<char, 4096> block;
  const int64_t last_start = std::max<int64_t>(size - std::ssize(block), 0);
  for (int64_t i = 0; i < blocks; ++i) {
    const int64_t start = i + 1 == blocks ? last_start : last_start / (blocks - 1) * i;
    const ssize_t got = pread(file.get(), block.data(), block.size(), start);
    if (got < 0) return "";
    digest.add({block.data(), static_cast<size_t>(got)});
  }
  return digest.hex();
}

// On a file system that keeps whole seconds, such as Lustre, a write within the second leaves the stamp as it is.
bool is_too_fresh_to_tell(const Look& look) { return look.changed % 1s == 0us && since_epoch() - look.changed < 2s; }

bool is_slow_to_hash(const Look& look) { return look.print.bytes >= kMiB || look.files >= 200; }

}  // namespace

bool has_same_size_and_time(const Fingerprint& a, const Fingerprint& b) {
  return a.bytes == b.bytes && a.mtime == b.mtime && a.listing == b.listing;
}

bool has_same_content(const Fingerprint& a, const Fingerprint& b) {
  if (!a.hash.empty() && !b.hash.empty()) return a.hash == b.hash;
  return has_same_size_and_time(a, b) && (a.sample.empty() || b.sample.empty() || a.sample == b.sample);
}

Look Fingerprinter::look_at(const File& file, const Files& left_out) {
  struct stat info {};
  if (!status_of_entry(file.place, info)) return {{file.path}};
  Look look;
  const std::string link = S_ISLNK(info.st_mode) ? link_target(file.place) : "";
  if (!link.empty() && !status_of(file.place, info)) {
    look = {};
  } else if (S_ISREG(info.st_mode)) {
    look = {{.bytes = info.st_size, .mtime = time_of(info), .stamp = stamp_of(info) & kStampMask},
            micros(info.st_ctim)};
  } else if (!S_ISDIR(info.st_mode)) {
    look.print.bytes = 0;  // a device or a pipe has nothing to compare
  } else if (std::ranges::any_of(left_out, [&](const File& it) { return is_inside(it.key, file.key); }) ||
             rules_.with_python_caches) {
    look = look_at_directory(file, left_out);
  } else if (!directories_) {
    look = remembered_look(file.place, info, [&](const auto& show) { return look_at_directory(file, {}, show); });
  } else {
    const auto [seen, is_new] = directories_->try_emplace(file.key);
    if (is_new) seen->second = look_at_directory(file, left_out);
    look = seen->second;
  }
  look.print.path = file.path;
  look.print.link = link;
  return look;
}

Look Fingerprinter::look_at_directory(const File& directory, const Files& left_out,
                                      const std::function<void(const DirectoryEntry&)>& show) const {
  Look look{.files = 0};
  int64_t bytes = 0;
  Micros newest{};
  uint64_t listing = 0;
  uint64_t stamp = 0;
  const auto size_and_time = [](const DirectoryEntry& entry) {
    return sformat("{} {}", entry.info.st_size, time_of(entry.info).count());
  };
  walk_directory(directory, left_out, rules_, [&](const DirectoryEntry& entry) {
    look.holds_set_aside = look.holds_set_aside || entry.type == Type::set_aside;
    look.has_unread_entries = look.has_unread_entries || entry.type == Type::other;
    if (show) show(entry);
    if (entry.type == Type::set_aside || entry.type == Type::directory) return;
    listing += part_of(entry, size_and_time);
    const bool is_known_by_name = entry.type == Type::empty_directory || entry.type == Type::repeated_link;
    stamp += hash_bytes(entry.name) * (is_known_by_name ? part_of(entry, {}) | 1 : stamp_of(entry.info) | 1);
    if (entry.type != Type::file) return;
    ++look.files;
    bytes = capped_sum(bytes, entry.info.st_size);
    newest = std::max(newest, time_of(entry.info));
    look.changed = std::max(look.changed, micros(entry.info.st_ctim));
  });
  look.print = {.bytes = bytes, .mtime = newest, .listing = sformat("{:016x}", listing), .stamp = stamp & kStampMask};
  return look;
}

std::string Fingerprinter::hash_of_file(const std::string& place) const {
  const Fd file = try_open(place, O_RDONLY | O_NONBLOCK);
  Digest digest;
  std::array<char, 65536> block;
  for (int64_t total = 0; file && total <= hash_limit_;) {
    if (total > 0 && total % (16 * kMiB) == 0 && should_give_up_ && should_give_up_()) break;
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size == 0) return digest.hex();
    if (size < 0) break;
    digest.add({block.data(), static_cast<size_t>(size)});
    total += size;
  }
  return "";
}

// Returns nothing if `describe` could not read one of the files.
std::string Fingerprinter::sum_of_directory(const File& directory, const Files& left_out,
                                            const std::function<std::string(const DirectoryEntry&)>& describe) const {
  bool all_read = true;
  size_t files = 0;
  uint64_t sum = 0;
  walk_directory(directory, left_out, rules_, [&](const DirectoryEntry& entry) {
    sum += part_of(entry, [&](const DirectoryEntry& file) {
      const bool gives_up = ++files % 100 == 0 && should_give_up_ && should_give_up_();
      std::string text = all_read && !gives_up ? describe(file) : "";
      all_read = !text.empty();
      return text;
    });
  });
  return all_read ? sformat("{:016x}", sum) : "";
}

std::string Fingerprinter::read_hash(const Look& look, const File& file, const Files& left_out) const {
  if (look.print.listing.empty()) return hash_of_file(file.place);
  return sum_of_directory(file, left_out, [this](const DirectoryEntry& entry) { return hash_of_file(entry.place); });
}

// A hash is remembered only under a stamp that the next write is sure to change.
std::string Fingerprinter::hash_of(const Look& look, const File& file, const Files& left_out) const {
  const auto compute = [&] { return read_hash(look, file, left_out); };
  const bool is_large = is_slow_to_hash(look);
  const bool is_fresh = is_within_a_tick(look.changed, since_epoch());
  if (is_too_fresh_to_tell(look) || (is_fresh && !is_large)) return compute();
  if (look.changed >= file_clock()) await_the_file_clock();
  const int64_t stamp = look.print.stamp.value_or(0);
  return remembered_hash(stamp, [&] {
    return is_large && shares_hashes_ ? shared_hash(rules_.log, file.key, stamp, compute) : compute();
  });
}

// In a directory, about a hundred files are sampled, chosen by their names.
std::string Fingerprinter::sample_of(const Look& look, const File& file, const Files& left_out) const {
  constexpr int64_t kBlocks = 64;
  constexpr size_t kFiles = 100;
  if (look.print.listing.empty()) return sample_of_file(file.place, look.print.bytes.value_or(0), kBlocks);
  const size_t one_in = look.files / kFiles + 1;
  return sum_of_directory(file, left_out, [one_in](const DirectoryEntry& entry) -> std::string {
    return hash_bytes(entry.name) % one_in == 0 ? sample_of_file(entry.place, entry.info.st_size, kBlocks / 8) : "-";
  });
}

Fingerprint Fingerprinter::take(const File& file, const Files& left_out) {
  const Look look = look_at(file, left_out);
  Fingerprint print = look.print;
  if (!print.mtime || hash_limit_ == 0) return print;
  if (is_too_fresh_to_tell(look)) print.stamp.reset();
  if (print.bytes <= hash_limit_) print.hash = hash_of(look, file, left_out);
  if (print.bytes > hash_limit_) print.sample = sample_of(look, file, left_out);
  return print;
}

bool Fingerprinter::is_unchanged(const Fingerprint& then, const Look& now, const File& file, const Files& left_out) {
  if (then.bytes != now.print.bytes) return false;
  if (then.stamp && then.stamp == now.print.stamp) return true;
  if (!then.hash.empty() && now.print.bytes <= hash_limit_) return then.hash == hash_of(now, file, left_out);
  if (!has_same_size_and_time(then, now.print)) return false;
  if (!then.sample.empty()) return then.sample == sample_of(now, file, left_out);
  // A stamp that differs is a change unless the content says otherwise. Earlier releases took no stamp.
  return !then.stamp;
}

bool Fingerprinter::has_changed_since(const Fingerprint& then, Micros taken, const File& file, const Files& left_out) {
  const Look now = look_at(file, left_out);
  if (!has_same_size_and_time(then, now.print)) return true;
  // A large file was hashed only once the clock had moved on from its last write.
  if (then.stamp == now.print.stamp && (is_slow_to_hash(now) || !is_within_a_tick(now.changed, taken))) return false;
  // A new link to the file, or a new mode, changes its stamp too.
  if (const std::string hash = then.hash.empty() ? "" : read_hash(now, file, left_out); !hash.empty())
    return then.hash != hash;
  if (!then.hash.empty()) return then.stamp != now.print.stamp;  // the reading was given up
  return !then.sample.empty() && then.sample != sample_of(now, file, left_out);
}

}  // namespace tu
