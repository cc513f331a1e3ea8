// Finds where a sheet's table is: its header, its separator and its rows. The keys that the task uses are the evidence.
#pragma once

#include <set>

#include "lists/sheet.h"

namespace tu::run {

struct KeysInUse {
  std::set<std::string> names;  // folded; any of them may be a heading
  std::set<size_t> numbers;     // the 2 of {2}
  bool has_empty_key = false;   // as in {} and {.}
};

struct SheetLayout {
  std::optional<SheetRow> header;
  // A table of one column is read as a TSV, so that its cells may hold commas and semicolons.
  char separator = '\t';
  // The rows are on the lines from `begin` up to `end`.
  size_t begin = 0;
  size_t end = 0;
  bool is_below_a_title = false;
};

// Throws a data error for a sheet that could be laid out in two ways.
SheetLayout find_layout(const Sheet& sheet, const KeysInUse& keys);

// How many of the names in use are cells of the row.
size_t headings_in(const SheetRow& row, const KeysInUse& keys);

}  // namespace tu::run
