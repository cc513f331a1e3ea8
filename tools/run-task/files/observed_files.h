// Takes the fingerprints of the files that an observed task has used, by the paths that its record has for them.
#pragma once

#include "fingerprint/fingerprinter.h"

namespace tu::run {

// Returns the task's directory with its links resolved, since observed paths start there. It is empty for a task that
// runs in run-task's own directory.
std::string real_directory_of(const Task& task);

// The value of a record's `reads`.
Strings paths_read(const Observation& observed);

class ObservedFiles {
 public:
  ObservedFiles(const Task& task, const FingerprintSettings& settings,
                const std::function<bool()>& should_give_up = {});

  File file(const std::string& path) const { return {directory_, path}; }
  Fingerprint take_read(const std::string& path) { return of_read_.take(file(path), own_); }
  Fingerprint take_examined(const std::string& path);

  // For --touch, returns the same observation with the files as they are now. A file that has gone keeps its old
  // fingerprint, in case it comes back.
  Observation as_they_are(Observation observed);

 private:
  std::string directory_;
  std::string log_;
  Files own_;
  Fingerprinter of_read_;
  Fingerprinter of_examined_;
};

}  // namespace tu::run
