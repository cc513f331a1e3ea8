// Takes and compares fingerprints. Size, time, inode and change time are the quick test. Where any of those differs,
// a hash of the content decides; above the limit for hashing, size and time must agree, and a sample of blocks decides.
#pragma once

#include <unordered_map>

#include "fingerprint/directory_walk.h"
#include "record/record.h"

namespace tu {

struct FingerprintSettings {
  int64_t hash_limit = kGiB;
  std::string kept_log;  // empty for none
};

// A file as it is now, unread.
struct Look {
  Fingerprint print;
  Micros changed{};  // the latest change time
  size_t files = 1;
  bool has_unread_entries = false;  // a directory holds what no hash covers
  bool holds_set_aside = false;
};

bool has_same_size_and_time(const Fingerprint& a, const Fingerprint& b);
// Whether two fingerprints are known to be of the same content.
bool has_same_content(const Fingerprint& a, const Fingerprint& b);

// In each call, a directory is taken without those of `left_out` that are in it.
class Fingerprinter {
 public:
  // Hashing ends once `should_give_up` says so.
  explicit Fingerprinter(const FingerprintSettings& settings, std::function<bool()> should_give_up = {})
      : hash_limit_(settings.hash_limit), rules_{settings.kept_log}, should_give_up_(std::move(should_give_up)) {}

  Look look_at(const File& file, const Files& left_out = {});
  Fingerprint take(const File& file, const Files& left_out = {});
  bool is_unchanged(const Fingerprint& then, const File& file, const Files& left_out = {}) {
    return is_unchanged(then, look_at(file, left_out), file, left_out);
  }
  bool is_unchanged(const Fingerprint& then, const Look& now, const File& file, const Files& left_out = {});
  // This is for a file that a task has just read. A write that was undone may still have been read, so here the file's
  // time counts too.
  bool has_changed_since(const Fingerprint& then, Micros taken, const File& file, const Files& left_out = {});

  // Call this when nothing is being written, so that each directory is walked only once.
  void assume_directories_rest() { directories_.emplace(); }
  // Counts __pycache__ as part of a directory, as the fingerprints of earlier releases did.
  void count_python_caches() { rules_.with_python_caches = true; }
  // Call this in a program that must write nothing beside the log.
  void leave_the_cache_alone() { shares_hashes_ = false; }

 private:
  Look look_at_directory(const File& directory, const Files& left_out,
                         const std::function<void(const DirectoryEntry&)>& show = {}) const;
  std::string hash_of_file(const std::string& place) const;
  std::string sum_of_directory(const File& directory, const Files& left_out,
                               const std::function<std::string(const DirectoryEntry&)>& describe) const;
  std::string read_hash(const Look& look, const File& file, const Files& left_out) const;
  std::string hash_of(const Look& look, const File& file, const Files& left_out) const;
  std::string sample_of(const Look& look, const File& file, const Files& left_out) const;

  int64_t hash_limit_;
  WalkRules rules_;
  bool shares_hashes_ = true;
  std::function<bool()> should_give_up_;
  std::optional<std::unordered_map<std::string, Look>> directories_;
};

}  // namespace tu
