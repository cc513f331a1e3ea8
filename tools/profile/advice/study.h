// A run as the findings look at it.
#pragma once

#include "advice/advice.h"
#include "analysis/replay.h"

namespace tu::profile {

struct Kind {
  std::string name;
  std::vector<size_t> tasks;  // of the replay; only those that ran
  int64_t work = 0;
};

class Study {
 public:
  Study(const History& history, const Links& links, const Run& run);

  const Item& item(size_t task) const { return history[run.outermost[task]]; }
  // Whether so much of the run's time is worth a word.
  bool matters(Micros gain) const;
  // How long all tasks together waited for this shortage; with 0, for no stated one.
  int64_t wait_for(int shortage) const;
  // Adds what a replay of `changed` gives, and says it, if it matters.
  bool add_gain(Advice& advice, const Replay& changed, const Amounts& its_capacity) const;

  const History& history;
  const Run& run;
  std::vector<Kind> kinds;
  Replay replay;
  Amounts peak;          // the most that was asked for at once
  Amounts capacity;      // as far as the waits show it
  Micros replayed{};     // with nothing changed; 0 if the dependencies are not known
  int cpus_allowed = 0;  // on its one host; 0 if unknown

 private:
  std::array<int64_t, kLacksGpus + 1> waits_{};
};

using Findings = std::vector<Advice>;
// Finds advice for the whole run: on slots, CPUs, the critical path and stragglers.
void study_schedule(const Study& study, Findings& findings);
// Finds advice for one kind: on what it asked for against what it used, and on its retries.
void study_requests(const Study& study, const Kind& kind, Findings& findings);

// As an option takes them, rounded up.
std::string size_option(int64_t bytes);
std::string time_option(int64_t microseconds);

}  // namespace tu::profile
