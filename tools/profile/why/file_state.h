// Says whether a file is still as a record has it, by the comparison that run-task --resume makes.
#pragma once

#include "fingerprint/fingerprinter.h"

namespace tu::profile {

enum class FileState : uint8_t { same, changed, missing, unknown };

std::string_view state_name(FileState state);

// Whether the fingerprint says what the task left in the file, or found there.
inline bool tells_content(const Fingerprint& print) { return print.mtime && !print.written; }

// Returns the file that a task in `directory` calls `path`, with an absolute key.
File file_in(const std::string& directory, const std::string& path);

class FileStates {
 public:
  explicit FileStates(const std::string& log);

  // `own` lists the files that the task wrote, which a directory's fingerprint may have left out.
  FileState of(const Fingerprint& then, const File& file, const Files& own = {});

 private:
  Fingerprinter fingerprinter_;
  Fingerprinter as_earlier_releases_;
};

}  // namespace tu::profile
