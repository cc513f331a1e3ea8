// Finds the files that a task's command names without declaring them: its program, its script, a settings file.
#pragma once

#include <unordered_map>

#include "model/mentions.h"
#include "task/task_files.h"

namespace tu::run {

struct NamedFile {
  File file;  // its `path` is the word, even for a program on PATH
  Mention::Use use;
  bool is_on_path = false;
};

// Whether the file is one of the system's own, which are not tracked because they differ between nodes. A project that
// lies under /usr has relative keys, and so is still tracked.
bool is_a_system_file(std::string_view key);

class NamedFiles {
 public:
  explicit NamedFiles(const std::string& log_path);

  // Returns a file for each word of the command that could name one, whether or not that file exists now. The system's
  // own files, the log, and the files that the task declares are left out.
  std::vector<NamedFile> candidates(const Task& task, const Files& inputs, const Files& outputs);

  // Whether the task would run one of the system's own programs for this word.
  static bool is_a_system_program(const Task& task, const std::string& word);

 private:
  const std::string& program_called(const Task& task, const std::string& word);

  std::string log_key_;
  std::unordered_map<std::string, std::string> programs_;  // by word; empty for none, or one of the system's
  std::string search_;                                     // the PATH and the directory for which `programs_` holds
};

// Whether the file is the task's own program or script, which the task is never taken to have written.
bool is_its_own_code(const Task& task, const NamedFile& named);

}  // namespace tu::run
