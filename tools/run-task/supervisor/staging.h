// Pins copies of a task's `stage` files in the cache, and points its arguments at them.
#pragma once

#include <filesystem>

#include "cache/view.h"
#include "process/launch.h"
#include "record/record.h"

namespace tu::run {

class Staging {
 public:
  // Adds an event to `record` for each file. A file that cannot be cached is left where it is, with a warning.
  // `throw_if_over` is called now and then, and throws to give up.
  Staging(const Task& task, Record& record, const std::function<void()>& throw_if_over);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  // Points the word at a copy if it names a staged file or something under one, alone or after "--option=".
  std::string rewritten(const std::string& word) const;
  void redirect(Launch& request) const;
  // Maps each directory of copies to the directory for which it stands.
  StringMap views() const;

  // Call when the task has ended. Moves what it wrote beside its copies to the real directories, and fails the
  // attempt if that cannot be done, or if a copy was changed.
  void finish(Record& record);

 private:
  struct Staged {
    std::string source;  // This path is absolute and normal.
    std::string copy;
    bool is_cached = false;
  };

  std::string normal(const std::string& path) const;
  std::filesystem::path real_place(const std::string& path) const;

  std::string cwd_;
  Cache cache_;
  std::vector<Staged> staged_;
  std::map<std::string, View> views_;  // The keys are the real directories.
};

}  // namespace tu::run
