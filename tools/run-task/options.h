#pragma once

#include "job.h"

namespace tu::run {

struct Options {
  Task task;  // the one task, or the defaults for many
  Settings settings;
  std::string log;

  std::string graph;
  std::optional<int> slots;
  std::optional<int64_t> mem_total;
  bool allow_empty = false;
  bool resume = false;
  Strings redo;
  bool dry_run = false;
  bool make = false;
  bool map = false;
  bool slurm = false;
  bool wait = false;
  bool cancel = false;

  bool needs_driver() const { return !graph.empty() || map || cancel; }
};

// Nothing when the help or the version was asked for. `many_tasks` is set even if the options are wrong,
// because it decides the exit status.
std::optional<Options> parse_options(int argc, char** argv, bool& many_tasks);

}  // namespace tu::run
