#include "files/fingerprinter.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

namespace fs = std::filesystem;

Micros time_of(const struct stat& info) {
  const int64_t whole = std::clamp<int64_t>(info.st_mtim.tv_sec, 0, kLargestAmount / 1'000'000 - 1);
  return Micros(whole * 1'000'000 + info.st_mtim.tv_nsec / 1000);
}

// Their names within `directory`.
std::set<std::string> those_inside(const File& directory, const Files& files) {
  const std::string prefix = directory.key == "." ? "" : directory.key + "/";
  std::set<std::string> names;
  for (const File& file : files) {
    if (file.key.starts_with(prefix) && file.key.starts_with('/') == prefix.starts_with('/')) {
      names.insert(file.key.substr(prefix.size()));
    }
  }
  return names;
}

bool leads_to_any(const std::string& prefix, const std::set<std::string>& names) {
  const auto first = names.lower_bound(prefix);
  return first != names.end() && first->starts_with(prefix);
}

// Hashes the name of each regular file under the directory with what `describe` says of it. The hashes are added up,
// so that the order does not matter and no list has to be held. Each directory is entered by only one link.
// Further links to it, and empty directories, count too, as no file speaks for them.
std::string sum_over(const File& directory, const Files& left_out, const auto& describe) {
  const std::set<std::string> skipped = those_inside(directory, left_out);
  const std::string top = fs::path(directory.place) / "";
  uint64_t sum = 0;
  std::error_code error;
  std::set<std::pair<dev_t, ino_t>> entered;
  fs::recursive_directory_iterator entry(
      top, fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink, error);
  for (; entry != fs::end(entry); entry.increment(error)) {
    const std::string& place = entry->path().native();
    const std::string name = place.substr(top.size());
    struct stat info {};
    const bool is_wanted = !skipped.contains(name) && stat(place.c_str(), &info) == 0;
    const bool is_linked_directory = is_wanted && S_ISDIR(info.st_mode) && entry->is_symlink(error);
    if (!is_wanted) {
      entry.disable_recursion_pending();
    } else if (is_linked_directory && !entered.emplace(info.st_dev, info.st_ino).second) {
      entry.disable_recursion_pending();
      sum += hash_bytes(name + '\0' + fs::read_symlink(place, error).native());
    } else if (S_ISDIR(info.st_mode)) {
      if (fs::is_empty(place, error) && !leads_to_any(name + '/', skipped)) sum += hash_bytes(name + '/');
    } else if (S_ISREG(info.st_mode)) {
      sum += hash_bytes(name + '\0' + describe(place, info));
    }
  }
  return sformat("{:016x}", sum);
}

}  // namespace

bool has_same_size_and_time(const Fingerprint& a, const Fingerprint& b) {
  return a.bytes == b.bytes && a.mtime == b.mtime && a.listing == b.listing;
}

Fingerprint Fingerprinter::look_at(const File& file, const Files& left_out) {
  struct stat info {};
  if (stat(file.place.c_str(), &info) != 0) return {file.path};
  if (S_ISREG(info.st_mode)) return {file.path, info.st_size, time_of(info)};
  // A device or a pipe has nothing to compare.
  if (!S_ISDIR(info.st_mode)) return {file.path, 0};
  if (!directories_ || !those_inside(file, left_out).empty()) return look_at_directory(file, left_out);
  const auto [seen, is_new] = directories_->try_emplace(file.key);
  if (is_new) seen->second = look_at_directory(file, left_out);
  seen->second.path = file.path;
  return seen->second;
}

Fingerprint Fingerprinter::look_at_directory(const File& directory, const Files& left_out) {
  int64_t bytes = 0;
  Micros newest{};
  std::string listing = sum_over(directory, left_out, [&](const std::string& /*place*/, const struct stat& info) {
    bytes = capped_sum(bytes, info.st_size);
    newest = std::max(newest, time_of(info));
    return sformat("{} {}", info.st_size, time_of(info).count());
  });
  return {directory.path, bytes, newest, std::move(listing)};
}

std::string Fingerprinter::hash_of_file(const std::string& place) const {
  const Fd file = try_open(place, O_RDONLY | O_NONBLOCK);
  Digest digest;
  std::array<char, 65536> block;
  for (int64_t total = 0; file && total <= hash_limit_;) {
    if (total % (16 * kMiB) == 0 && should_give_up_ && should_give_up_()) break;
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size == 0) return digest.hex();
    if (size < 0) break;
    digest.add({block.data(), static_cast<size_t>(size)});
    total += size;
  }
  return "";
}

std::string Fingerprinter::hash_of(const File& file, const Files& left_out) const {
  if (!is_directory(file.place)) return hash_of_file(file.place);
  bool all_read = true;
  std::string sum = sum_over(file, left_out, [&](const std::string& place, const struct stat& /*info*/) {
    std::string hash = all_read ? hash_of_file(place) : "";
    all_read = !hash.empty();
    return hash;
  });
  return all_read ? sum : "";
}

void Fingerprinter::add_hash(Fingerprint& print, const File& file, const Files& left_out) {
  if (const Fingerprint* earlier = known(file.key); earlier != nullptr && has_same_size_and_time(*earlier, print)) {
    print.hash = earlier->hash;
  } else if (print.mtime && print.bytes <= hash_limit_) {
    print.hash = hash_of(file, left_out);
    if (is_worth_keeping(print)) learn({file.key, print.bytes, print.mtime, print.listing, print.hash});
  }
}

Fingerprint Fingerprinter::take(const File& file, const Files& left_out) {
  Fingerprint print = look_at(file, left_out);
  add_hash(print, file, left_out);
  return print;
}

bool Fingerprinter::is_unchanged(const Fingerprint& then, const File& file, const Files& left_out) {
  if (then.changed) return false;
  Fingerprint now = look_at(file, left_out);
  if (has_same_size_and_time(then, now)) return true;
  if (then.bytes != now.bytes || then.hash.empty()) return false;
  add_hash(now, file, left_out);
  return then.hash == now.hash;
}

void Fingerprinter::learn(const Fingerprint& print) {
  if (is_worth_keeping(print) && !print.changed) known_[print.path] = print;
}

const Fingerprint* Fingerprinter::known(const std::string& key) const {
  const auto found = known_.find(key);
  return found != known_.end() ? &found->second : nullptr;
}

}  // namespace tu::run
