#include "lists/table.h"

#include <algorithm>
#include <numeric>

#include "cli/program.h"
#include "lists/placeholder.h"
#include "lists/sheet_layout.h"
#include "text/units.h"

namespace tu::run {
namespace {

KeysInUse keys_in(const Strings& all_braces, const std::vector<Values>& variations) {
  KeysInUse keys;
  for (const std::string& braces : all_braces) {
    const auto placeholder = Placeholder::parse(braces);
    const std::string_view key = placeholder ? placeholder->key : braces;
    const auto has_the_key = [key](const Values& values) { return values.keys()[0] == key; };
    if (key == "#" || std::ranges::any_of(variations, has_the_key)) continue;
    const bool is_number = !key.empty() && key[0] != '0' && std::ranges::all_of(key, is_digit) && to_integer(key);
    if (is_number) {
      keys.numbers.insert(static_cast<size_t>(*to_integer(key)));
    } else {
      keys.names.insert({folded(braces), folded(key)});
      keys.has_empty_key |= key.empty();
    }
  }
  // A name such as -1 folds to a number, which any cell of data might equal.
  std::erase_if(keys.names, [](const std::string& name) { return std::ranges::all_of(name, is_digit); });
  return keys;
}

// Colours and a spreadsheet's errors, such as #N/A and #REF!, are values that start with #.
bool is_a_value_with_a_hash(std::string_view cell) {
  const bool is_colour = (cell.size() == 7 || cell.size() == 9) &&
                         cell.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string_view::npos;
  return is_colour || is_one_of(cell, {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"});
}

bool has_several_words(const SheetRow& row) { return mentions(row.cells[0], {" "}); }

class TableReader {
 public:
  TableReader(const Sheet& sheet, KeysInUse keys)
      : sheet_(sheet), keys_(std::move(keys)), layout_(find_layout(sheet, keys_)) {}

  Values read(size_t most_rows) {
    if (layout_.is_below_a_title) say(layout_.header->place, "taking this for the header, below a title");
    Values values = layout_.header ? name_columns(*layout_.header) : number_columns();
    std::optional<SheetRow> last;
    Strings cells(columns_.size());
    for_each_row([&](SheetRow& row) {
      refuse_other_table(row, last);
      if (last && !layout_.header && values.rows() == 1) check_for_title(*last, row);
      if (last) refuse_note(row, *last);
      refuse_ragged(row);
      if (values.rows() == most_rows) throw too_many_tasks(sheet_.where(row.place));
      for (size_t place = 0; place < cells.size(); ++place) cells[place] = row.cells[columns_[place]];
      values.add_row(cells, row.place + 1);
      if (cells[0].starts_with('#') && quotes_everything()) say_once(row.place, "taking a quoted # for a value");
      rows_of_words_ += has_several_words(row) ? 1 : 0;
      rows_of_one_cell_ += has_one_cell(row) ? 1 : 0;
      last = std::move(row);
    });
    if (last && values.rows() > 1) refuse_total(*last);
    if (last && values.rows() > 1 && last->width() == 1 && has_several_words(*last) &&
        (rows_of_words_ == 1 || rows_of_one_cell_ == 1))
      say(last->place, "taking this for a row; put # before a note");
    account_for_comments(values.rows());
    return values;
  }

 private:
  void say(size_t place, const std::string& remark) const { cli::say(sheet_.where(place).text() + ": " + remark); }
  void say_once(size_t place, const std::string& remark) {
    if (remarks_.insert(remark).second) say(place, remark);
  }
  size_t width() const { return columns_.back() + 1; }
  bool has_one_cell(const SheetRow& row) const { return width() > 1 && row.width() == 1; }
  // A program that quotes a heading follows CSV's rules, and its quotes say nothing about a cell.
  bool quotes_everything() const { return layout_.header && sheet_.line(layout_.header->place).starts_with('"'); }

  // Visits each row that has anything in it, and notes the places of the comments.
  template <class Visit>
  void for_each_row(const Visit& visit) {
    comments_.clear();
    for (size_t place = layout_.begin; place < layout_.end;) {
      if (sheet_.is_commented(place)) {
        comments_.push_back(place++);
        continue;
      }
      SheetRow row =
          quotes_everything() ? sheet_.strict_row(place, layout_.separator) : sheet_.row(place, layout_.separator);
      place = row.end;
      const bool is_padding = row.cells.size() == 1 && sheet_.is_empty(row.place) && !mentions(row.cells[0], {"\""});
      if (row.filled() > 0 && !is_padding) visit(row);
    }
  }

  Values name_columns(const SheetRow& header) {
    Strings headings;
    std::set<std::string_view> seen;
    for (size_t column = 0; column < header.cells.size(); ++column) {
      std::string_view heading = header.cells[column];
      if (column == 0 && heading.size() > 1 && heading[0] == '#') heading = trim(heading.substr(1));
      if (heading.empty()) continue;
      if (!seen.insert(heading).second)
        throw data_error(sheet_.where(header.place), "two columns are called " + quote(heading));
      headings.emplace_back(heading);
      columns_.push_back(column);
    }
    if (headings.empty()) throw data_error(sheet_.where(header.place), "the header has no headings");
    return Values(std::move(headings), sheet_.name());
  }

  Values number_columns() {
    const size_t highest = *keys_.numbers.rbegin();
    size_t columns = 1;
    for_each_row([&](const SheetRow& row) {
      if (row.cells.size() < highest) {
        throw data_error(sheet_.where(row.place),
                         sformat("the row has {} between tabs, commas or semicolons, and the task uses {{{}}}; "
                                 "put # before a title or a note",
                                 counted(row.cells.size(), "field"), highest));
      }
      columns = std::max({columns, highest, row.width()});
    });
    columns_.resize(columns);
    std::iota(columns_.begin(), columns_.end(), size_t{0});
    return Values::numbered(columns, sheet_.name());
  }

  void refuse_ragged(const SheetRow& row) const {
    if (row.cells.size() >= width() && row.width() <= width()) return;
    throw data_error(sheet_.where(row.place), sformat("the row has {}, and {} {}{}", counted(row.cells.size(), "field"),
                                                      layout_.header ? "the header" : "another", width(),
                                                      row.width() == 1 ? "; put # before a title or a note" : ""));
  }

  bool is_set_apart(const SheetRow& row, const SheetRow& above) const {
    return row.place > above.end && sheet_.is_empty(row.place - 1);
  }

  // Sheets that were joined, or pasted below each other, have a second header among their rows.
  void refuse_other_table(const SheetRow& row, const std::optional<SheetRow>& above) const {
    if (width() > 1 && !sheet_.section_at(row.place).empty()) {
      throw data_error(sheet_.where(row.place), sformat("{} starts a section, and the task uses none of its headings",
                                                        printable(sheet_.section_at(row.place))));
    }
    if (!layout_.header) return;
    const SheetRow& header = *layout_.header;
    // A value of one letter is often a heading's letter in the other case.
    const auto is_alike = [](const std::string& cell, const std::string& heading) {
      return cell == heading || (heading.size() > 1 && folded(cell) == folded(heading));
    };
    const bool repeats_header = std::ranges::equal(std::span(row.cells).first(row.width()),
                                                   std::span(header.cells).first(header.width()), is_alike);
    // A title such as "Sample, May" may have been taken for the header, which then comes next.
    SheetRow repeated;
    for (size_t column = 0; !above && column < std::min(row.cells.size(), header.cells.size()); ++column) {
      if (is_alike(row.cells[column], header.cells[column])) repeated.cells.push_back(row.cells[column]);
    }
    const bool is_apart = width() > 1 && is_set_apart(row, above ? *above : header);
    const bool heads_a_table = (is_apart || !above) && headings_in(is_apart ? row : repeated, keys_) >=
                                                           std::max<size_t>(headings_in(header, keys_), 1);
    if (repeats_header || heads_a_table) {
      throw data_error(sheet_.where(row.place),
                       sformat("this could be a row or another header, like line {}; put # before a line that is "
                               "neither the header nor a task",
                               header.place + 1));
    }
  }

  // With no header below it, a title can be told from a row only by how it differs from the second row.
  void check_for_title(const SheetRow& first, const SheetRow& second) const {
    const int differences = int{has_one_cell(first) && !has_one_cell(second)} +
                            int{first.width() == 1 && has_several_words(first) && !has_several_words(second)};
    if (differences == 0) return;
    if (differences > 1 || is_set_apart(second, first))
      throw data_error(sheet_.where(first.place), "this could be a row or a title; put # before a title");
    say(first.place, "taking this for a row; put # before a title");
  }

  // A note is unlike all rows above it, and an empty row sets it apart.
  void refuse_note(const SheetRow& row, const SheetRow& above) const {
    const bool is_unlike =
        (has_one_cell(row) && rows_of_one_cell_ == 0) || (has_several_words(row) && rows_of_words_ == 0);
    if (is_unlike && is_set_apart(row, above)) {
      throw data_error(sheet_.where(row.place),
                       "this could be a row or a note; put # before a note, or remove the empty row above a row");
    }
  }

  // A spreadsheet's last row may sum up the others, and then has only numbers beside its label.
  void refuse_total(const SheetRow& row) const {
    const auto is_a_label = [](const std::string& cell) {
      return is_one_of(folded(cell.substr(0, cell.find(':'))), {"total", "totals", "grandtotal", "sum"});
    };
    const auto is_a_sum = [](const std::string& cell) { return cell.empty() || is_digit(cell[0]) || cell[0] == '-'; };
    const auto label = std::ranges::find_if_not(row.cells, &std::string::empty);
    if (width() == 1 || !is_a_label(*label) || !std::all_of(label + 1, row.cells.end(), is_a_sum)) return;
    if (sheet_.line(row.place).starts_with('"') && !quotes_everything()) return;
    throw data_error(sheet_.where(row.place),
                     "this could be a row or a total; put # before a total, or put a row's first "
                     "cell in double quotes");
  }

  // Tells the user of any comment that would fit the table as a row. One that starts with "# " is taken for a remark.
  void account_for_comments(size_t rows) const {
    std::vector<size_t> fitting;
    for (const size_t place : comments_) {
      const SheetRow row = sheet_.tentative_row(place, layout_.separator);
      if (row.cells.size() < width() || row.width() > width()) continue;
      const std::string& first = row.cells[0];
      if (first == "#" || first.starts_with("# ") || first.starts_with("##")) continue;
      if (rows == 0 || is_a_value_with_a_hash(first)) {
        throw data_error(sheet_.where(place), quote(first) +
                                                  " could be a value or a row that is commented out; put a "
                                                  "value in double quotes, or a space after a comment's #");
      }
      fitting.push_back(place);
    }
    if (!fitting.empty())
      say(fitting[0], sformat("passing over {} commented out with #", counted(fitting.size(), "row")));
  }

  const Sheet& sheet_;
  KeysInUse keys_;
  SheetLayout layout_;
  std::vector<size_t> columns_;  // the places of the columns that have a key
  std::vector<size_t> comments_;
  std::set<std::string> remarks_;
  size_t rows_of_words_ = 0;
  size_t rows_of_one_cell_ = 0;
};

}  // namespace

Values read_table(TextInput input, const Strings& braces, const std::vector<Values>& variations, size_t most_rows) {
  const Sheet sheet(input);
  return TableReader(sheet, keys_in(braces, variations)).read(most_rows);
}

}  // namespace tu::run
