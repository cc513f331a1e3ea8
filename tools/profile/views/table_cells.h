// Fills in the cells of profile table, for single tasks and for groups of them.
#pragma once

#include "views/task_rows.h"

namespace tu::profile {

// How far a result can be trusted, from best to worst.
enum class Standing : uint8_t {
  current,
  incomplete,  // it is a mean from which tasks were left out
  outdated,    // its task read a file that has been edited since
  unfinished,  // its task did not succeed
};

struct Cell {
  std::string text;
  std::optional<double> number;
  Standing standing = Standing::current;
};
using Cells = Map<Cell>;

struct Table {
  std::vector<Cells> rows;
  Strings results;        // the columns that hold results
  Strings usual_columns;  // those that are shown by default
  Strings columns;        // all that can be asked for

  // Throws a data error that lists the columns.
  void check_column(std::string_view key) const;
};

// The columns cmd and start are large, and are filled in only if they are `asked_for`.
Table table_of_tasks(std::vector<TaskRow> tasks, const Strings& asked_for);
// Makes a row for each combination of the keys' values. Tasks of different sweeps are never averaged together.
Table table_of_groups(const Table& tasks, const Strings& keys);

}  // namespace tu::profile
