// How many CPUs a task needs. Too few slow it and do not kill it, so there is no margin; but a run that used all it
// had says nothing of how many more it could have used.
#pragma once

#include "sizing/experience.h"

namespace tu::profile {

// `at_least` if it used all that it held. Nothing if the record does not say.
std::optional<Use> cpu_use_of(const Record& record);

struct CpuNeed {
  int cpus;
  bool may_use_more;  // no run had more and left them idle
};

// Enough for all but the share `risk` of a kind's runs; and more where the latest runs, or those nearest to the task in
// some numeric, needed more.
class CpuNeeds {
 public:
  // `uses` is not empty.
  CpuNeeds(Uses uses, double risk);
  CpuNeed for_task(const NumberMap& numerics) const;

 private:
  double risk_;
  CpuNeed of_any_task_;
  std::map<std::string, std::vector<std::pair<double, const Use*>>> by_numeric_;  // ascending
};

}  // namespace tu::profile
