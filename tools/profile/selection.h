// Reads the records that a subcommand was asked about: filtered, and each id once.
#pragma once

#include <functional>

#include "record/record.h"

namespace tu::profile {

struct Selection {
  Strings files;
  Strings runs;   // prefixes of ids
  Strings kinds;  // shell patterns
  Strings names;
  std::optional<Micros> since;
  std::optional<Micros> until;
  bool strict = false;
};

bool is_selected(const Selection& selection, const Record& record);

// A guess from the files' sizes, for making room beforehand. Under a filter, their sizes say nothing.
size_t likely_records(const Selection& selection);

// Of records with one id, the first is taken.
void read_selection(const Selection& selection, const std::function<void(Record&)>& visit);
std::vector<Record> read_records(const Selection& selection);

}  // namespace tu::profile
