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

// Returns the files under `outputs`, `temp`, `keep` and `subgraph`, each once. A task with none of those has its
// `stdout` as its output.
Files outputs_of(const Task& task);
// The files of `stdout` and `stderr` that are not among the task's `outputs`.
Files redirections_of(const Task& task, const Files& outputs);

// Returns all that the task writes: the outputs, and then the redirections.
Files with_redirections(const Task& task, Files outputs);

// Returns the files under `inputs` in their order, and then those of `stdin` and `stage`. `promised` has the keys of
// the other tasks' outputs that this task reads, in the order of those tasks. A pattern that matches any of them, or
// files inside them, stands for just those. Any other pattern stands for what it matches on the disk, in byte order. A
// file that is listed already, or is the task's own output, is no match.
Files inputs_of(const Task& task, const Strings& promised);
// The files on the disk that the task's patterns would match, if they did not stand for outputs.
Files left_out_by_patterns(const Task& task, const Strings& promised);

// Returns the paths that {inputs} or {outputs} stands for.
Strings declared_paths(const Files& files);

// Throws a data error for an input that is absent, or a pattern that matches nothing, unless it `will_be_made`.
void refuse_absent_inputs(const Task& task, const std::function<bool(const File&)>& will_be_made = {});

}  // namespace tu
