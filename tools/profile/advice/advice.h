// What to change in a run, with the evidence, and where a replay can tell it, the gain.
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
  std::optional<int64_t> slots;     // with which that was replayed
  double waste = 0;                 // a share of the work, by which the rest is ordered
};

// On the fullest run, most gain first.
std::vector<Advice> advise(const History& history, const Links& links, const std::vector<Run>& runs);
void write_advice(const std::vector<Advice>& advice, bool json, Output& out);

}  // namespace tu::profile
