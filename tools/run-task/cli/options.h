// What run-task has been asked to do. It is settled here, once, and nothing changes it afterwards.
#pragma once

#include "graphs/choice.h"
#include "lists/task_list.h"
#include "model/attempt.h"

namespace tu::run {

enum class Mode { command, make, graph, map, print_tasks, status, cancel };  // a list is a graph with no edges
enum class Place { here, steps, workers, jobs };

// run-task hands these modes to its driver, and their failures have other exit statuses than a command's.
inline bool has_many_tasks(Mode mode) { return mode != Mode::command && mode != Mode::make; }

struct Options {
  Mode mode = Mode::command;
  Place place = Place::here;
  Task task;  // the one task, or the defaults for many
  Settings settings;
  std::string log;
  bool command_follows_dashes = false;

  std::string graph;
  ListOptions list;
  Strings unprinted;  // options that were given with --print-tasks, but are a run's and no task's
  bool keep_order = false;
  bool line_buffer = false;
  std::optional<int> slots;
  std::optional<int64_t> mem_total;
  bool allow_empty = false;
  std::optional<int> most_cpus;  // the CPUs that a task can have here; unknown where tasks run elsewhere

  bool resume = false;
  bool touch = false;
  bool clean = false;
  NamePatterns patterns;
  bool dry_run = false;
  bool wait = false;
  bool json = false;
};

// Returns nothing if the help or the version was asked for.
std::optional<Options> parse_options(int argc, char** argv);

// Returns the mode that the options seem to ask for, for use when they cannot be parsed.
Mode mode_mentioned(int argc, char** argv);

}  // namespace tu::run
