#pragma once

#include "model/attempt.h"
#include "sources/choice.h"
#include "sources/task_list.h"

namespace tu::run {

struct Options {
  Task task;  // the one task, or the defaults for many
  Settings settings;
  std::string log;

  bool command_follows_dashes = false;

  std::string graph;
  ListOptions list;
  bool print_tasks = false;
  Strings unprinted;  // options that were given with it, but are a run's and no task's
  bool keep_order = false;
  std::optional<int> slots;
  std::optional<int64_t> mem_total;
  bool allow_empty = false;
  bool resume = false;
  bool touch = false;
  NamePatterns patterns;
  bool dry_run = false;
  bool make = false;
  bool map = false;
  bool slurm = false;
  bool wait = false;
  bool cancel = false;
  bool status = false;
  bool json = false;
  bool workers = false;

  bool has_log() const { return !log.empty() && log != "-"; }
  bool has_graph() const { return !graph.empty() || list.given(); }
  bool needs_driver() const { return has_graph() || map || cancel || status || print_tasks; }
};

// Nothing when the help or the version was asked for. `many_tasks` is set even if the options are wrong,
// because it decides the exit status.
std::optional<Options> parse_options(int argc, char** argv, bool& many_tasks);

}  // namespace tu::run
