#include "lists/sheet.h"

#include <algorithm>

#include "io/csv_reader.h"
#include "lists/values.h"

namespace tu::run {
namespace {

constexpr std::string_view kPadding = " \t,;\"";

std::string without_enclosing_quotes(std::string_view cell) try {
  Strings fields;
  split_csv_row(
      cell, '\t', [] { return std::nullopt; }, {}, fields);
  return fields[0];
} catch (const Error&) {
  return std::string(trim(cell));
}

}  // namespace

size_t SheetRow::filled() const { return cells.size() - static_cast<size_t>(std::ranges::count(cells, "")); }

size_t SheetRow::width() const {
  size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

Sheet::Sheet(TextInput& input) : name_(input.name()) {
  constexpr size_t kMostLinesWithoutATask = 1'000'000;
  while (const auto line = input.next_line()) {
    if (size() == kMostListTasks + kMostLinesWithoutATask) throw too_many_tasks(input.where());
    const bool states_separator = lines_.empty() && line->starts_with("sep=") && line->size() > 4 &&
                                  line->find_first_not_of(kPadding, 5) == std::string_view::npos;
    if (states_separator) stated_separator_ = (*line)[4];
    lines_.push_back(states_separator || line->empty() ? std::string_view() : text_.keep(*line));
  }
}

std::string_view Sheet::line(size_t place) const {
  const std::string_view line = lines_[place];
  return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

bool Sheet::is_empty(size_t place) const { return lines_[place].find_first_not_of(kPadding) == std::string_view::npos; }

bool Sheet::is_commented(size_t place) const {
  const std::string_view text = line(place);
  return text.starts_with('#') || text.starts_with("\"# ") || text.starts_with("\"##");
}

std::string_view Sheet::section_at(size_t place) const {
  std::string_view text = line(place);
  if (text.starts_with('"')) text.remove_prefix(1);
  if (!text.starts_with('[')) return {};
  text = text.substr(0, text.find_last_not_of(kPadding) + 1);
  if (text.size() < 3 || !is_letter(text[1]) || text.find_first_of("],;\t") != text.size() - 1) return {};
  return text;
}

SheetRow Sheet::strict_row(size_t place, char separator) const {
  SheetRow row{{}, place, place + 1};
  const auto next_line = [&] { return row.end < size() ? std::optional(lines_[row.end++]) : std::nullopt; };
  split_csv_row(lines_[place], separator, next_line, where(place), row.cells);
  return row;
}

SheetRow Sheet::row(size_t place, char separator) const {
  if (separator != '\t') return strict_row(place, separator);
  SheetRow row{{}, place, place + 1};
  try {
    row = strict_row(place, separator);
  } catch (const Error&) {
    // Most programs that write a TSV do not quote, so a quote that breaks CSV's rules is text.
    for (const std::string_view cell : split(lines_[place], '\t')) row.cells.push_back(without_enclosing_quotes(cell));
  }
  const auto may_hold_rows = [](const std::string& cell) { return mentions(cell, {"\n"}) && mentions(cell, {"\t"}); };
  if (std::ranges::any_of(row.cells, may_hold_rows)) {
    throw data_error(where(place), sformat("the quotes here and on line {} could enclose one cell or be text in "
                                           "separate rows; if they are text, double them and quote their cells",
                                           row.end));
  }
  return row;
}

SheetRow Sheet::tentative_row(size_t place, char separator) const try {
  return row(place, separator);
} catch (const Error&) {
  return {{}, place, place + 1};
}

}  // namespace tu::run
