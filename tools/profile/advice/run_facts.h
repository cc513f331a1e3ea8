// Gathers the facts about one run on which all advice rests.
#pragma once

#include "advice/advice.h"
#include "analysis/replay.h"

namespace tu::profile {

struct Kind {
  std::string name;
  std::vector<size_t> tasks;  // the numbers in the replay of the tasks that ran
  int64_t work = 0;
};

class RunFacts {
 public:
  RunFacts(const History& history, const Links& links, const Run& run);

  const Item& item(size_t task) const { return history[run.outermost[task]]; }
  // Whether a gain is large enough to mention.
  bool matters(Micros gain) const;
  // Returns how long all tasks together waited for this shortage. 0 stands for waits with no stated cause.
  int64_t wait_for(int shortage) const;
  // Replays `changed`. If the gain matters, this adds it to the advice and its message, and returns true.
  bool add_gain(Advice& advice, const Replay& changed, const Amounts& changed_capacity) const;

  const History& history;
  const Run& run;
  std::vector<Kind> kinds;
  Replay replay;
  Amounts peak;          // the most that was asked for at once
  Amounts capacity;      // what the run had, as far as its tasks' waits show that
  Micros replayed{};     // the time of an unchanged replay, or 0 if the dependencies are unknown
  int cpus_allowed = 0;  // 0 if unknown, or if the run used several hosts

 private:
  std::array<int64_t, kLacksGpus + 1> waits_{};
};

using AdviceList = std::vector<Advice>;
// Finds advice for the whole run: on slots, CPUs, the critical path and stragglers.
void advise_on_schedule(const RunFacts& facts, AdviceList& list);
// Finds advice for one kind: on what it asked for against what it used, and on its retries.
void advise_on_requests(const RunFacts& facts, const Kind& kind, AdviceList& list);

// These round an amount up, and write it as run-task's options take it.
std::string size_option(int64_t bytes);
std::string time_option(int64_t microseconds);

}  // namespace tu::profile
