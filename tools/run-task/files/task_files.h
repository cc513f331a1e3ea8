// The files that a task declares, with its patterns matched.
#pragma once

#include <functional>

#include "task/task.h"

namespace tu::run {

struct File {
  std::string path;   // as the task calls it
  std::string place;  // as this process does
  std::string key;
  bool is_temp = false;
  bool is_match = false;  // of a pattern

  File(const std::string& cwd, std::string path);
};
using Files = std::vector<File>;

// Those under `temp` too, each once.
Files outputs_of(const Task& task);
// In the order declared. A pattern gives way to what it matches on the disk or among the keys that other tasks have
// `promised`, in ascending order, apart from the task's own outputs and what is listed already.
Files inputs_of(const Task& task, const Strings& promised);
// Whether a write at `now` could have left a file's `time` as it is.
bool is_within_a_tick(Micros time, Micros now);
// The paths that match now.
Strings match_on_disk(const std::string& cwd, const std::string& pattern);
Strings paths_of(const Files& files);

// An --input that is not in the task's directory may be in ours, as scripts that give --cwd expect.
void locate_input_option(const std::string& cwd, std::string& path);
// Throws a data error for an input that is absent, or a pattern that matches nothing, unless it `will_be_made`.
void refuse_absent_inputs(const Task& task, const std::function<bool(const File&)>& will_be_made = {});

// The outputs that are not directories, since those may hold more than the task made.
void delete_outputs(const Task& task);
// It may be a directory.
void delete_temp(const std::string& place);

}  // namespace tu::run
