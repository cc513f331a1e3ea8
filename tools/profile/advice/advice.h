// Finds what to change in a run, with the evidence and, where a replay can tell, the time that would be gained.
#pragma once

#include "analysis/runs.h"
#include "io/output.h"

namespace tu::profile {

struct Advice {
  std::string type;
  std::string kind;  // empty if it is about the whole run
  std::string message;
  std::optional<Micros> gain;       // in elapsed time
  std::optional<Micros> predicted;  // the elapsed time afterwards
  std::optional<int64_t> slots;     // the slots with which the run was replayed
  double waste = 0;                 // This share of the run's work orders the advice that has no gain.
};

// The advice is for the run with the most tasks, and the greatest gain comes first.
std::vector<Advice> advise(const History& history, const Links& links, const std::vector<Run>& runs);
void write_advice(const std::vector<Advice>& advice, bool json, Output& out);

}  // namespace tu::profile
