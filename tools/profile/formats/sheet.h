// Reads a table with a header as a spreadsheet saves it, perhaps under a title and perhaps with decimal commas.
#pragma once

#include <deque>
#include <functional>

#include "formats/import_problems.h"
#include "io/csv_reader.h"
#include "task/task.h"

namespace tu::profile {

class Sheet {
 public:
  struct Row {
    uint64_t line;
    Strings cells;  // as many as there are headings
  };
  using Rows = std::deque<Row>;

  // The header is the first row that `is_header` accepts, given its heading_key()s. `expected` is for the message if
  // none is.
  Sheet(TextInput& input, const std::function<bool(const Strings&)>& is_header, std::string_view expected,
        std::optional<char> decimal_mark, ImportProblems& problems);
  // Makes a sheet of rows that were read in another way.
  Sheet(std::string name, Strings headings, Rows rows, std::optional<char> decimal_mark);

  const Strings& headings() const { return headings_; }
  const Strings& keys() const { return keys_; }
  const Rows& rows() const { return rows_; }

  // Rewrites the cell's leading number plainly, so that "1.234,5 MB" becomes "1234.5 MB". Throws an Ambiguity if a mark
  // could be either the decimal mark or a separator of thousands.
  std::string plain_number(std::string_view cell) const;
  // Names the column for a message.
  const std::string& label(size_t column) const { return labels_[column]; }

 private:
  void set_headings(Strings headings);
  void infer_decimal_mark();

  std::string name_;
  Strings headings_;
  Strings keys_;
  Strings labels_;
  Rows rows_;
  std::optional<char> decimal_mark_;
  bool marks_disagree_ = false;  // some cells have a decimal point, and some a decimal comma
};

// Whether the cell is empty, or has one of the usual ways to write "no value".
bool is_missing(std::string_view cell);

// Gives a row's cells by their heading_key()s. A cell that is missing or cannot be read is absent.
class SheetRow {
 public:
  SheetRow(const Sheet& sheet, const Sheet::Row& row, ImportProblems& problems)
      : sheet_(sheet), row_(row), problems_(problems) {}

  bool has(std::string_view key) const { return column(key) < row_.cells.size(); }
  std::string_view text(std::string_view key) const;

  template <class Parse>
  auto get(std::string_view key, const Parse& parse) const -> std::optional<decltype(parse(""))> {
    const std::string_view cell = text(key);
    if (is_missing(cell)) return std::nullopt;
    return problems_.value(row_.line, sheet_.label(column(key)), [&] { return parse(sheet_.plain_number(cell)); });
  }
  // Accepts "3.0" for 3.
  std::optional<int> count(std::string_view key) const;

 private:
  size_t column(std::string_view key) const;

  const Sheet& sheet_;
  const Sheet::Row& row_;
  ImportProblems& problems_;
};

}  // namespace tu::profile
