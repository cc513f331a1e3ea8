// Reads the records that a subcommand was asked about: filtered, and each id once.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "record/record.h"

namespace tu::profile {

// Which of a name's attempts ran last.
struct LatestAttempt {
  Micros start;
  uint64_t run;  // a hash
  int attempt;
};

struct Selection {
  Strings files;
  Strings runs;   // prefixes of ids
  Strings kinds;  // shell patterns
  Strings names;
  std::optional<Micros> since;
  std::optional<Micros> until;
  bool strict = false;
  bool latest = false;
  std::shared_ptr<const std::unordered_map<uint64_t, LatestAttempt>> latest_attempts;  // by the name's hash
};

// `--run last` and --latest take a reading of their own, which this does.
void settle(Selection& selection);
// Keeps what cannot be read twice in a temporary file.
void make_rereadable(Selection& selection);
// Visits every record of the files, selected or not. Bad lines are left for another reading to mention.
void skim(const Selection& selection, const std::function<void(Record&)>& visit);

inline bool has_run(const Record& record) {
  const bool never_started = record.status == Status::cancelled && !record.start && !record.wall;
  return record.status != Status::skipped && !never_started && record.touched != true;
}

bool is_selected(const Selection& selection, const Record& record);

// A guess from the files' sizes, for making room beforehand. Under a filter, their sizes say nothing.
size_t likely_records(const Selection& selection);

// Where records share an id, the first is taken. `preview` sees most records a little early, so as to prefetch for
// them.
void read_selection(const Selection& selection, const std::function<void(Record&)>& visit,
                    const std::function<void(const Record&)>& preview = {},
                    const std::function<void(const Record&)>& visit_unselected = {});
std::vector<Record> read_records(const Selection& selection);

}  // namespace tu::profile
