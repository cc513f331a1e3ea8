// Reads the records that the options select, taking each id once.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "record/record.h"

namespace tu::profile {

// Identifies the attempt that ran last under one name.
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

// Works out what `--run last` and --latest stand for, by a first pass over the logs.
void resolve_selection(Selection& selection);
// Copies pipes and standard input to temporary files, so that they can be read twice.
void make_rereadable(Selection& selection);
// Visits every record, selected or not. It is silent about bad lines, which the main pass reports.
void read_unfiltered(const Selection& selection, const std::function<void(Record&)>& visit);

inline bool has_run(const Record& record) {
  const bool never_started = record.status == Status::cancelled && !record.start && !record.wall;
  return record.status != Status::skipped && !never_started && record.touched != true;
}

bool is_selected(const Selection& selection, const Record& record);

// Guesses the number of records from the files' sizes, for reserving memory. Returns 0 under a filter.
size_t likely_records(const Selection& selection);

// Where records share an id, only the first is visited. `preview` sees most records a little before `visit` does, so
// that it can prefetch for them.
void read_selection(const Selection& selection, const std::function<void(Record&)>& visit,
                    const std::function<void(const Record&)>& preview = {},
                    const std::function<void(const Record&)>& visit_unselected = {});
std::vector<Record> read_records(const Selection& selection);

}  // namespace tu::profile
