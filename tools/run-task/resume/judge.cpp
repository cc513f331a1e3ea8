#include "resume/judge.h"

namespace tu::run {
namespace {

using Change = FileFact::Change;
using Role = FileFact::Role;

Reason reason_in(const FileFact& file) {
  if (file.is_deleted_temp || file.is_archived) return Reason::none;
  switch (file.role) {
    case Role::input:
      if (file.change == Change::added) return Reason::input_added;
      return file.change == Change::removed ? Reason::input_removed : Reason::input_changed;
    case Role::named:
      // A command may name a file that it consumes, or that has since been archived.
      if (file.is_written_by_tasks || file.change == Change::absent) return Reason::none;
      return file.is_observed ? Reason::observed_file_changed : Reason::named_file_changed;
    case Role::output:
      return file.change == Change::absent ? Reason::output_missing : Reason::output_changed;
  }
  return Reason::none;
}

// A prerequisite that has run again makes the task run too, unless the task reads its outputs: then their contents
// decide. An empty output has no content that could.
bool must_follow(const PrerequisiteFact& prerequisite) { return !prerequisite.is_read || prerequisite.left_a_flag; }

// A reason that stands whatever the prerequisites do is given before a reason that they could undo.
Verdict first_reason(const Facts& facts) {
  const auto stale = [](Why why, bool may_be_undone = false) {
    return Verdict{Verdict::Kind::stale, std::move(why), may_be_undone};
  };
  if (Why why = reason_in_the_record(facts); why.reason != Reason::none)
    return {.kind = Verdict::Kind::stale, .why = std::move(why), .is_from_the_record = true};
  Verdict doubtful;
  for (const FileFact& file : facts.files) {
    const Reason reason = reason_in(file);
    if (reason == Reason::none) continue;
    if (!file.may_be_restored) return stale({reason, file.path});
    if (doubtful.is_fresh()) doubtful = stale({reason, file.path}, true);
  }
  if (!facts.has_same_input_order) return stale({Reason::inputs_reordered});
  for (const PrerequisiteFact& prerequisite : facts.prerequisites) {
    if (must_follow(prerequisite)) return stale({Reason::prerequisite_ran, prerequisite.name});
  }
  return doubtful;
}

}  // namespace

Why reason_in_the_record(const Facts& facts) {
  if (facts.last_attempt == Facts::LastAttempt::none) return {Reason::never_ran};
  if (facts.last_attempt == Facts::LastAttempt::unsuccessful) return {Reason::did_not_succeed};
  if (facts.last_attempt == Facts::LastAttempt::in_slurm) return {Reason::in_slurm};
  if (!facts.has_same_command) return {Reason::command_changed};
  if (!facts.has_same_directory) return {Reason::directory_changed};
  if (facts.is_forced) return {Reason::redo};
  if (!facts.changed_variable.empty()) return {Reason::variable_changed, facts.changed_variable};
  if (!facts.changed_pattern.empty()) return {Reason::pattern_changed, facts.changed_pattern};
  if (facts.observed == Facts::Observed::not_at_all) return {Reason::not_observed};
  if (facts.observed == Facts::Observed::partly) return {Reason::escaped};
  if (!facts.used_without_an_edge.empty()) return {Reason::missing_edge, facts.used_without_an_edge};
  return {};
}

Verdict judge(const Facts& facts) {
  Verdict verdict = first_reason(facts);
  if (!verdict.is_fresh() && !facts.deleted_temps.empty()) verdict.kind = Verdict::Kind::needs;
  return verdict;
}

}  // namespace tu::run
