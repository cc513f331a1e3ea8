// Notices the patterns of --result that find nothing in a whole run, which are most likely mistyped.
#pragma once

#include <map>
#include <set>

#include "cli/program.h"
#include "model/attempt.h"

namespace tu::run {

class UnmatchedPatterns {
 public:
  // A task that failed, or did not run, has a reason of its own to lack a result.
  void note(const Task& task, const Outcome& outcome) {
    if (task.result_patterns.empty()) return;
    found_.insert(outcome.result_keys.begin(), outcome.result_keys.end());
    if (outcome.status == Status::ok && outcome.launched)
      sought_.insert(task.result_patterns.begin(), task.result_patterns.end());
  }

  void warn() const {
    for (const auto& [key, pattern] : sought_) {
      if (found_.contains(key)) continue;
      cli::warn(sformat("--result {}: the pattern '{}' matched no line of output or of errors", printable(key),
                        printable(pattern)));
    }
  }

 private:
  std::map<std::string, std::string> sought_;
  std::set<std::string> found_;
};

}  // namespace tu::run
