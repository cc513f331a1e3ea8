// The files that a task declares, with its patterns matched. run-task and profile predict both take them from here.
#pragma once

#include <functional>

#include "task/task.h"

namespace tu {

struct File {
  std::string path;   // as the task calls it
  std::string place;  // as this process does
  std::string key;    // see file_key()
  bool is_match = false;
  bool is_temp = false;
  bool is_kept = false;
  // A redirection or `stage` implies the file, so it has no place in {inputs} or {outputs}.
  bool is_implied = false;

  File(const std::string& cwd, std::string path);
};
using Files = std::vector<File>;

// Those under `outputs`, `temp`, `keep` and `subgraph`, each once. A task that has none of those has its `stdout`.
Files outputs_of(const Task& task);
// The files of `stdout` and `stderr` that are not among the task's `outputs`.
Files redirections_of(const Task& task, const Files& outputs);

// All that the task writes: the outputs, and then those.
Files with_redirections(const Task& task, Files outputs);

// Those under `inputs` in their order, and then `stdin` and `stage`. `promised` has the keys of the outputs of other
// tasks that this one reads, in the order of those tasks. A pattern that matches any of them, or files inside them,
// stands for just those. Any other pattern stands for what it matches on the disk, in byte order.
// A file that is listed already, or is the task's own output, is no match.
Files inputs_of(const Task& task, const Strings& promised);
// The files on the disk that the task's patterns would match, if they did not stand for outputs.
Files left_out_by_patterns(const Task& task, const Strings& promised);

// For {inputs} or {outputs}.
Strings declared_paths(const Files& files);

// An --input that is not in the task's directory may be in ours, as scripts that give --cwd expect.
void locate_input_option(const std::string& cwd, std::string& path);

// Throws a data error for an input that is absent, or a pattern that matches nothing, unless it `will_be_made`.
void refuse_absent_inputs(const Task& task, const std::function<bool(const File&)>& will_be_made = {});

}  // namespace tu
