// Takes and compares fingerprints. Size and time are the quick test; where they differ, a hash of the content decides.
#pragma once

#include <functional>
#include <unordered_map>

#include "files/task_files.h"
#include "record/record.h"

namespace tu::run {

bool has_same_size_and_time(const Fingerprint& a, const Fingerprint& b);
// A smaller file is quicker to hash again than to remember.
inline bool is_worth_keeping(const Fingerprint& print) { return print.bytes > 64 * kKiB && !print.hash.empty(); }

// In each call, a directory is taken without those of `left_out` that are in it.
class Fingerprinter {
 public:
  // Nothing larger than `hash_limit` is hashed, nor anything once `should_give_up` says so.
  explicit Fingerprinter(int64_t hash_limit, std::function<bool()> should_give_up = {})
      : hash_limit_(hash_limit), should_give_up_(std::move(should_give_up)) {}

  // With no hash.
  Fingerprint look_at(const File& file, const Files& left_out = {});
  Fingerprint take(const File& file, const Files& left_out = {});
  bool is_unchanged(const Fingerprint& then, const File& file, const Files& left_out = {});
  // Whether or not it is known already. Empty if it cannot be read.
  std::string hash_of(const File& file, const Files& left_out) const;

  // These hold a key in place of a path.
  void learn(const Fingerprint& print);
  const Fingerprint* known(const std::string& key) const;
  // For when nothing is being written: each directory is walked only once.
  void assume_directories_rest() { directories_.emplace(); }

 private:
  Fingerprint look_at_directory(const File& directory, const Files& left_out);
  std::string hash_of_file(const std::string& place) const;
  void add_hash(Fingerprint& print, const File& file, const Files& left_out);

  int64_t hash_limit_;
  std::function<bool()> should_give_up_;
  std::unordered_map<std::string, Fingerprint> known_;
  std::optional<std::unordered_map<std::string, Fingerprint>> directories_;
};

}  // namespace tu::run
