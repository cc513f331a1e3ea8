// The lines of a table's file, and their cells under a given separator. The lines are all kept, because the header
// and the separator can be chosen only by trying several.
#pragma once

#include "io/text_input.h"
#include "memory/arena.h"
#include "text/text.h"

namespace tu::run {

struct SheetRow {
  Strings cells;
  size_t place = 0;  // of its first line, counted from 0
  size_t end = 0;    // the place after its last line

  size_t filled() const;
  // The number of cells without the empty ones at the end, which are a spreadsheet's padding.
  size_t width() const;
};

class Sheet {
 public:
  explicit Sheet(TextInput& input);

  const std::string& name() const { return name_; }
  size_t size() const { return lines_.size(); }
  Location where(size_t place) const { return {name_, place + 1}; }
  // The line without the spaces before it.
  std::string_view line(size_t place) const;
  // The separator that a first line such as "sep=;" names. That line then counts as empty.
  std::optional<char> stated_separator() const { return stated_separator_; }
  // The separators that the sheet may have, the rarest in ordinary text first.
  std::string separators() const { return stated_separator_ ? std::string(1, *stated_separator_) : "\t;,"; }

  // Whether the line has only separators, blanks and quotes.
  bool is_empty(size_t place) const;
  // Whether the line starts with #. A quoted "#1" is a value, but a spreadsheet also quotes a "# remark, like this".
  bool is_commented(size_t place) const;
  bool is_plain(size_t place) const { return !is_empty(place) && !is_commented(place); }
  // The [Name] that the line consists of, or else an empty text.
  std::string_view section_at(size_t place) const;

  // The row as CSV's rules read it. Throws a data error if its quotes break those rules.
  SheetRow strict_row(size_t place, char separator) const;
  // As strict_row(), except that a TSV's cell keeps any quotes that do not enclose it.
  SheetRow row(size_t place, char separator) const;
  // As row(), except that a row that cannot be read has no cells.
  SheetRow tentative_row(size_t place, char separator) const;

 private:
  std::string name_;
  std::optional<char> stated_separator_;
  Arena text_;
  LargeVector<std::string_view> lines_;
};

}  // namespace tu::run
