// A table with a header, as a spreadsheet saves it: perhaps under a title, perhaps with decimal commas.
#pragma once

#include <deque>
#include <functional>

#include "formats/oddities.h"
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
        std::optional<char> decimal_mark, Oddities& oddities);
  // A sheet of rows that were read in another way.
  Sheet(std::string name, Strings headings, Rows rows, std::optional<char> decimal_mark);

  const Strings& headings() const { return headings_; }
  const Strings& keys() const { return keys_; }
  const Rows& rows() const { return rows_; }

  // `cell` with its leading number written plainly: "1.234,5 MB" is "1234.5 MB". Throws an Ambiguity if a comma could
  // be either mark.
  std::string plain_number(std::string_view cell) const;
  // For messages.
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

// Empty, or one of the usual ways to write "no value".
bool is_missing(std::string_view cell);

// A row's cells by their heading_key()s. One that is missing or odd is absent.
class SheetRow {
 public:
  SheetRow(const Sheet& sheet, const Sheet::Row& row, Oddities& oddities)
      : sheet_(sheet), row_(row), oddities_(oddities) {}

  bool has(std::string_view key) const { return column(key) < row_.cells.size(); }
  std::string_view text(std::string_view key) const;

  template <class Parse>
  auto get(std::string_view key, const Parse& parse) const -> std::optional<decltype(parse(""))> {
    const std::string_view cell = text(key);
    if (is_missing(cell)) return std::nullopt;
    return oddities_.value(row_.line, sheet_.label(column(key)), [&] { return parse(sheet_.plain_number(cell)); });
  }
  // "3.0" is 3.
  std::optional<int> count(std::string_view key) const;

 private:
  size_t column(std::string_view key) const;

  const Sheet& sheet_;
  const Sheet::Row& row_;
  Oddities& oddities_;
};

}  // namespace tu::profile
