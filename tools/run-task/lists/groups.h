// --group-by: the rows of a table that have the same values in some columns make one task.
#pragma once

#include <functional>

#include "lists/values.h"
#include "task/task.h"

namespace tu::run {

using Group = std::vector<size_t>;  // its rows, in the table's order

// Returns the groups in the order of their first rows. Throws a data error for a row that has no key, or whose key may
// be a misspelling of another.
std::vector<Group> group_rows(const Values& table, const std::vector<size_t>& columns);

// Repeats the words that have a placeholder of a column which is no key, once for each row of a group.
// The placeholders of each copy are marked with its row's place in the group, as in {lane@0} and {lane@1}.
class RowRepeater {
 public:
  using VariesByRow = std::function<bool(std::string_view braces)>;
  RowRepeater(size_t rows, VariesByRow varies_by_row) : rows_(rows), varies_by_row_(std::move(varies_by_row)) {}

  Strings repeat(const std::string& word) const;
  CommandLine repeat_in_command(const Task& task) const;

  struct Marked {
    std::string_view braces;
    size_t place;
  };
  static std::optional<Marked> read_mark(std::string_view braces);

 private:
  std::string marked(std::string_view word, size_t place) const;

  size_t rows_;
  VariesByRow varies_by_row_;
};

}  // namespace tu::run
