#include "formats/sheet.h"

#include <algorithm>

#include "cli/program.h"
#include "formats/csv_text.h"
#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

// Returns the length of the number at the start of the cell, with its marks.
size_t number_length(std::string_view cell) {
  const size_t sign = cell.starts_with('-') || cell.starts_with('+') ? 1 : 0;
  return cell.size() > sign && is_digit(cell[sign])
             ? std::min(cell.find_first_not_of("0123456789.,", sign), cell.size())
             : 0;
}

// Whether `mark` could be separating thousands in `digits`, which has no other mark.
bool groups_thousands(std::string_view digits, char mark) {
  if (digits.starts_with('-') || digits.starts_with('+')) digits.remove_prefix(1);
  const auto groups = split(digits, mark);
  return !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; });
}

// Returns the decimal mark, if the cell can be read in only one way.
std::optional<char> mark_shown_by(std::string_view cell) {
  const std::string_view number = cell.substr(0, number_length(cell));
  const size_t last = number.find_last_of(".,");
  const std::string_view unit = trim(cell.substr(number.size()));
  const bool is_quantity =
      std::ranges::all_of(unit, [](char c) { return is_letter(c) || c == '%'; }) && unit.size() <= 3;
  if (last == std::string_view::npos || last + 1 == number.size() || !is_quantity) return std::nullopt;
  const char mark = number[last];
  const char other = mark == '.' ? ',' : '.';
  if (number.find(other) != std::string_view::npos)
    return groups_thousands(number.substr(0, last), other) ? std::optional(mark) : std::nullopt;
  if (number.find(mark) != last) return groups_thousands(number, mark) ? std::optional(other) : std::nullopt;
  return groups_thousands(number, mark) ? std::nullopt : std::optional(mark);
}

}  // namespace

bool is_missing(std::string_view cell) {
  return cell.size() <= 7 && is_one_of(lower_case(cell), {"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none",
                                                          "unknown", "?", "\u2013", "\u2014"});
}

Sheet::Sheet(TextInput& input, const std::function<bool(const Strings&)>& is_header, std::string_view expected,
             std::optional<char> decimal_mark, ImportProblems& problems)
    : name_(input.name()), decimal_mark_(decimal_mark) {
  CsvReader csv(input);
  size_t above = 0;
  // A task in our own export may be called "total", and is then not a row of sums.
  const auto is_own_record = [this](const Strings& cells) {
    const auto id = static_cast<size_t>(std::ranges::find(keys_, "id") - keys_.begin());
    return is_own_export(keys_) && id < cells.size() && is_hex(cells[id], 32);
  };
  for (Strings cells; csv.next(cells);) {
    Strings keys;
    if (headings_.empty() || heading_key(cells[0]) == keys_[0])
      std::ranges::transform(cells, std::back_inserter(keys), heading_key);
    if (headings_.empty()) {
      if (is_header(keys)) {
        // Otherwise all the rows up to the first newline would be taken for headings.
        if (mentions(join(cells, ""), {"\r"}))
          throw data_error(csv.where(),
                           "some lines end in a carriage return and some in a newline; save it with newlines");
        set_headings(cells);
      } else if (++above > 20) {
        break;
      }
    } else if (keys != keys_) {  // Joined files repeat their header.
      while (cells.size() > headings_.size() && cells.back().empty()) cells.pop_back();
      if (cells.size() > headings_.size()) {
        problems.leave_out_row(csv.where().line,
                               sformat("{} fields under {} headings; quote a field that holds {}", cells.size(),
                                       headings_.size(), quote(std::string(1, csv.separator()))));
        continue;
      }
      const auto filled = std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
      if (std::ranges::all_of(cells, is_missing)) continue;
      if ((cells.size() == 1 && headings_.size() > 1) ||
          (is_one_of(heading_key(cells[0]), {"total", "totals", "sum", "grandtotal"}) &&
           filled < std::ssize(headings_) && !is_own_record(cells))) {
        cli::warn(sformat("{}: skipped {}, which is not a row of the table", csv.where().text(), quote(cells[0])));
        continue;
      }
      cells.resize(headings_.size());
      rows_.push_back({csv.where().line, cells});
    }
  }
  if (headings_.empty() && above > 0) throw data_error({name_}, sformat("found no header with {}", expected));
  if (above > 0) cli::warn(sformat("{}: skipped {} above the header", name_, counted(above, "row")));
  if (!decimal_mark_) infer_decimal_mark();
}

Sheet::Sheet(std::string name, Strings headings, Rows rows, std::optional<char> decimal_mark)
    : name_(std::move(name)), rows_(std::move(rows)), decimal_mark_(decimal_mark) {
  set_headings(std::move(headings));
  if (!decimal_mark_) infer_decimal_mark();
}

void Sheet::set_headings(Strings headings) {
  headings_ = std::move(headings);
  for (const std::string& heading : headings_) {
    keys_.push_back(heading_key(heading));
    labels_.push_back("column " + quote(heading));
  }
}

// The mark stays unset if the cells disagree, and each cell must then show its own.
void Sheet::infer_decimal_mark() {
  // In our own export only the numerics and gpu_busy have fractions, and an address such as 192.168.100.101 shows
  // nothing.
  const bool numerics_only = is_own_export(keys_);
  for (const Row& row : rows_) {
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (numerics_only && !keys_[column].starts_with("numeric") && keys_[column] != "gpubusy") continue;
      const auto shown = mark_shown_by(row.cells[column]);
      if (shown && decimal_mark_ && shown != decimal_mark_) {
        marks_disagree_ = true;
        return decimal_mark_.reset();
      }
      if (shown) decimal_mark_ = shown;
    }
  }
}

std::string Sheet::plain_number(std::string_view cell) const {
  std::string text(cell);
  if (std::ranges::all_of(cell, is_digit)) return text;
  // Some locales separate thousands with a space or an apostrophe.
  for (const std::string_view gap : {"\u00A0", "\u202F", "'", " "}) {
    for (size_t at = 0; (at = text.find(gap, at + 1)) != std::string::npos;) {
      const std::string_view after = std::string_view(text).substr(at + gap.size());
      const bool parts_thousands =
          number_length(text) == at && std::min(after.find_first_not_of("0123456789"), after.size()) == 3;
      text.replace(at, gap.size(), parts_thousands ? "" : gap == "'" ? "'" : " ");
    }
  }
  const std::string_view number = std::string_view(text).substr(0, number_length(text));
  const auto mark = decimal_mark_ ? decimal_mark_ : mark_shown_by(text);
  const auto may_part_thousands = [number](char sign) {
    return number.find(sign) != std::string_view::npos && groups_thousands(number, sign);
  };
  if (!mark && (may_part_thousands(',') || (marks_disagree_ && may_part_thousands('.')))) {
    throw Ambiguity(
        sformat("{} could have a decimal {} or a thousands separator; give --decimal comma or --decimal point",
                quote(cell), may_part_thousands(',') ? "comma" : "point"));
  }
  const char decimal = mark.value_or('.');
  const char thousands = decimal == '.' ? ',' : '.';
  const std::string_view whole = number.substr(0, number.find(decimal));
  if (whole.find(thousands) != std::string_view::npos && !groups_thousands(whole, thousands)) return text;
  return replace_all(whole, {&thousands, 1}, "") + replace_all(number.substr(whole.size()), {&decimal, 1}, ".") +
         text.substr(number.size());
}

size_t SheetRow::column(std::string_view key) const {
  return static_cast<size_t>(std::ranges::find(sheet_.keys(), key) - sheet_.keys().begin());
}

std::optional<int> SheetRow::count(std::string_view key) const {
  return get(key, [](std::string_view cell) {
    return static_cast<int>(parse_integer(cell.substr(0, cell.size() - (cell.ends_with(".0") ? 2 : 0)), 0, INT32_MAX));
  });
}

std::string_view SheetRow::text(std::string_view key) const {
  const size_t at = column(key);
  return at == row_.cells.size() || row_.cells[at] == "-" ? std::string_view() : row_.cells[at];
}

}  // namespace tu::profile
