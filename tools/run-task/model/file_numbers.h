// The placeholders {inputs.N} and {outputs.N}, and their ranges, such as {inputs.2-4}.
#pragma once

#include <functional>

#include "task/task.h"

namespace tu::run {

// The numbers count a task's entries from 1: those of `inputs`, or those of Task::declared_outputs().
struct FileNumbers {
  bool are_inputs;
  size_t first;
  size_t last;  // one less than `first` in a range that has no files

  // Reads the text between a placeholder's braces.
  static std::optional<FileNumbers> parse(std::string_view key);
  // Returns the placeholder, with its braces.
  std::string text() const;

  Strings pick_from(const Strings& entries) const {
    return {entries.begin() + static_cast<ptrdiff_t>(first - 1), entries.begin() + static_cast<ptrdiff_t>(last)};
  }
  // Throws a data error if the task has no such entries.
  void check_against(const Task& task) const;
};

// Whether the key, in braces, is {inputs}, {outputs} or one of their numbered forms.
inline bool stands_for_files(std::string_view key) {
  return is_one_of(key, {"inputs", "outputs"}) || FileNumbers::parse(key);
}

// Rewrites each numbered placeholder of the command with the numbers that `renumber` gives.
void renumber_files(CommandLine& command, const std::function<FileNumbers(FileNumbers)>& renumber);

// Throws a data error for a number that is too high, or that the files which the task took from `defaults` would shift.
void check_file_numbers(const Task& task, const Task& defaults);

}  // namespace tu::run
