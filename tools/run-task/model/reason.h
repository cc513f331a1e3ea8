// Why a resuming run runs a task, and the words for it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tu::run {

enum class Reason : uint8_t {
  none,
  never_ran,
  did_not_succeed,
  in_slurm,
  command_changed,
  directory_changed,
  pattern_changed,
  not_observed,
  escaped,
  missing_edge,
  variable_changed,
  named_file_changed,
  observed_file_changed,
  input_changed,
  input_added,
  input_removed,
  inputs_reordered,
  output_missing,
  output_changed,
  subgraph_refused,
  redo,
  prerequisite_ran,
  prerequisite_runs,
  file_needed,
  prerequisite_may_change,

};

struct Why {
  Reason reason = Reason::none;
  std::string subject;  // a file, a variable, a result or a task

  // Returns a clause such as "its input 'a.fq' has changed".
  std::string text() const;
  // Whether the user has changed something under a finished task, which --touch could accept.
  bool is_an_edit() const;
};

constexpr std::string_view kTouchAdvice = "--touch accepts the results as they are";

// Returns the warning for a file that changed under its task. `file` is quoted already.
std::string changed_while_running(std::string_view file);

// Counts the tasks of a resumed run by their reasons.
class Summary {
 public:
  void add(const Why& why);
  // One line, which names the first file that was edited. It is empty for a first run.
  std::string text() const;
  // The two parts of text(). The second is empty if nothing was edited.
  std::string counts() const;
  std::string first_edit() const;

 private:
  size_t done_ = 0;
  std::map<Reason, size_t> to_run_;
  Why first_edit_;
};

}  // namespace tu::run
