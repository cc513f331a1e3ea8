// Works out how many CPUs a task needs. Too few only slow a task down, so there is no margin. But a run that used all
// of its CPUs does not show how many more it could have used.
#pragma once

#include "sizing/usage_history.h"

namespace tu::profile {

// The use is a lower bound if the run used all the CPUs that it held. Returns nothing if the record does not say.
std::optional<Use> cpu_use_of(const Record& record);

struct CpuNeed {
  int cpus;
  bool may_use_more;  // Runs used all of this many CPUs, and none had more and left them idle.
};

// The need is enough for all but the share `risk` of a kind's runs. It is raised where the latest runs, or the runs
// nearest to the task in some numeric, needed more.
class CpuNeeds {
 public:
  // `uses` must not be empty.
  CpuNeeds(Uses uses, double risk);
  CpuNeed for_task(const NumberMap& numerics) const;

 private:
  double risk_;
  CpuNeed of_any_task_;
  std::map<std::string, std::vector<std::pair<double, const Use*>>> by_numeric_;  // ascending
};

}  // namespace tu::profile
