// Describes the live status: the files that a run in progress keeps beside its log, and removes as it ends.
//
//   STEM.tasks   a line for the run, and then one for each task. Its process holds a lock on it
//   STEM.now     a Snapshot, replaced when anything changes, and at least every kHeartbeat
//   STEM.cancel  its owner appends a task's number, or "all"
#pragma once

#include "fingerprint/log_places.h"
#include "graph/adjacency.h"
#include "host/identity.h"
#include "model/attempt.h"

namespace tu::run {

constexpr int kLiveVersion = 1;
constexpr Micros kHeartbeat = std::chrono::seconds(3);

struct RunIdentity {
  int version = kLiveVersion;
  std::string machine;
  std::string boot;
  int pid = 0;
  Micros start{};

  static RunIdentity ours() { return {.machine = machine_name(), .boot = boot_id(), .pid = getpid()}; }
  static void each_field(auto& self, auto&& field) {
    field("v", self.version);
    field("machine", self.machine);
    field("boot", self.boot);
    field("pid", self.pid);
    field("start_us", self.start);
  }
};

struct RosterEntry {
  std::string name;
  std::vector<int> dependants;

  static void each_field(auto& self, auto&& field) {
    field("name", self.name);
    field("dependants", self.dependants);
  }
};

// A snapshot has a letter for each task. A ready task has kReady plus the bits of what it needs.
constexpr char kBlocked = 'w';
constexpr char kReady = '0';
constexpr char kStarted = 's';
constexpr char kOver = '.';
inline bool is_ready(char state) { return state >= kReady && state < kReady + 16; }

struct Snapshot {
  std::string states;
  int shortages = 0;  // Has the bits of what the ready tasks lack.
  std::vector<int> started;
  std::vector<Activity> activities;  // There is one for each task in `started`.
  Micros time{};

  static void each_field(auto& self, auto&& field) {
    field("states", self.states);
    field("shortages", self.shortages);
    field("started", self.started);
    field("activities", self.activities);
    field("time_us", self.time);
  }
};

}  // namespace tu::run
