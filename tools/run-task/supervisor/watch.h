// Watches a launched command to its end: reaps, samples, relays output, passes signals on, enforces limits.
#pragma once

#include "supervisor/gpu_meter.h"
#include "supervisor/inbox.h"
#include "supervisor/redirections.h"

namespace tu::run {

// A supervisor keeps this from one attempt to the next.
struct SupervisorState {
  Settings settings;
  Inbox inbox;
  ProcessTree tree;
  IoCounter io;
  MemoryCgroup cgroup;
};

struct Watched {
  pid_t pid;
  Clock::time_point start;
  const Task& task;
  Redirections& redirections;
  CgroupAccount& cgroup;
  GpuMeter& gpus;
  bool awaits_stragglers;        // After a success, the processes that the command leaves still belong to it.
  const std::string& step_stem;  // See Attempt.
};

// Fills in the outcome and the measurements, and returns whether the command has left processes running.
bool watch(SupervisorState& state, const Watched& command, Record& record);

}  // namespace tu::run
