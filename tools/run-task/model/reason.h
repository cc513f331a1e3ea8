// Why a resuming run runs a task, and the words for it.
#pragma once

#include <map>
#include <string>

namespace tu::run {

enum class Reason : uint8_t {
  none,
  never_ran,
  did_not_succeed,
  command_changed,
  input_changed,
  input_added,
  input_removed,
  output_missing,
  output_changed,
  redo,
  prerequisite_ran,
  prerequisite_runs,
  file_needed,
  prerequisite_may_change,
  no_fingerprints,
};

struct Why {
  Reason reason = Reason::none;
  std::string subject;  // a file or a task

  // "its input 'a.fq' has changed".
  std::string text() const;
};

// A line on a resumed run; empty for a first one.
std::string sum_up(size_t done, const std::map<Reason, size_t>& to_run);

}  // namespace tu::run
