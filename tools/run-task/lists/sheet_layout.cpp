#include "lists/sheet_layout.h"

#include <algorithm>

#include "io/csv_reader.h"
#include "lists/values.h"

namespace tu::run {
namespace {

constexpr size_t kRowsToFindAHeaderIn = 20;

// The lines of one section, or those above all sections, which have no name.
struct Part {
  std::string_view name;
  size_t begin = 0;
  size_t end = 0;
};

// A row that may be the header.
struct Candidate {
  SheetRow row;
  char separator = '\t';
  size_t headings = 0;
  Part part;
};

std::vector<Part> parts_of(const Sheet& sheet) {
  std::vector<Part> parts = {{"", 0, sheet.size()}};
  for (size_t place = 0; place < sheet.size(); ++place) {
    const std::string_view name = sheet.section_at(place);
    if (name.empty()) continue;
    parts.back().end = place;
    parts.push_back({name, place + 1, sheet.size()});
  }
  return parts;
}

// The places of the first lines that are neither empty nor commented out.
std::vector<size_t> first_rows(const Sheet& sheet, const Part& part, size_t most = kRowsToFindAHeaderIn) {
  std::vector<size_t> places;
  for (size_t place = part.begin; place < part.end && places.size() < most; ++place) {
    if (sheet.is_plain(place)) places.push_back(place);
  }
  return places;
}

// Reads the line with the separator that shows the most headings, and then the most cells.
Candidate candidate_at(const Sheet& sheet, size_t place, const Part& part, const KeysInUse& keys) {
  Candidate best{{{}, place, place + 1}, '\t', 0, part};
  for (const char separator : sheet.separators()) {
    SheetRow row = sheet.tentative_row(place, separator);
    const size_t headings = headings_in(row, keys);
    if (std::pair(headings, row.cells.size()) > std::pair(best.headings, best.row.cells.size()))
      best = {std::move(row), separator, headings, part};
  }
  return best;
}

// A single match may be a value that is spelled like a key, so that row must also stand out from the rows above it.
bool could_be_header(const Sheet& sheet, const Candidate& candidate, const std::vector<size_t>& rows_above) {
  if (candidate.headings != 1) return candidate.headings > 1;
  const auto could_be_title = [&](size_t place) {
    return sheet.tentative_row(place, candidate.separator).filled() < std::max<size_t>(candidate.row.filled(), 2);
  };
  return std::ranges::all_of(rows_above, could_be_title) || sheet.is_empty(candidate.row.place - 1);
}

// Of two rows that have as many headings, the upper is the header, unless it is a title or a comment on the lower.
bool takes_over(const Sheet& sheet, const Candidate& upper, const Candidate& lower, const KeysInUse& keys) {
  if (!sheet.is_commented(upper.row.place)) return upper.row.width() == 1 && lower.row.filled() > 1;
  const auto first_heading = [&keys](const SheetRow& row) {
    const auto is_used = [&keys](const std::string& cell) { return keys.names.contains(folded(cell)); };
    return std::ranges::find_if(row.cells, is_used) - row.cells.begin();
  };
  if (upper.headings > 1 || first_heading(upper.row) == first_heading(lower.row)) return true;
  throw data_error(sheet.where(upper.row.place),
                   sformat("this line or line {} could be the header; remove the # of a header, or reword a comment",
                           lower.row.place + 1));
}

// The row of the part that has the most headings in use. A section has its header at the top.
Candidate header_in(const Sheet& sheet, const Part& part, const KeysInUse& keys) {
  Candidate best;
  std::vector<size_t> rows_above;
  const size_t most_rows = part.name.empty() ? kRowsToFindAHeaderIn : 1;
  for (size_t place = part.begin; place < part.end && rows_above.size() < most_rows; ++place) {
    if (sheet.is_empty(place)) continue;
    Candidate candidate = candidate_at(sheet, place, part, keys);
    const bool is_next_row = rows_above.empty() || rows_above.back() <= best.row.place;
    const bool is_rival = is_next_row && candidate.headings == best.headings;
    if (could_be_header(sheet, candidate, rows_above) &&
        (candidate.headings > best.headings || (is_rival && takes_over(sheet, best, candidate, keys))))
      best = std::move(candidate);
    if (sheet.is_plain(place)) rows_above.push_back(place);
  }
  return best;
}

Candidate header_with_headings(const Sheet& sheet, const std::vector<Part>& parts, const KeysInUse& keys) {
  std::vector<Candidate> headers;
  headers.reserve(parts.size());
  for (const Part& part : parts) headers.push_back(header_in(sheet, part, keys));
  std::ranges::stable_sort(headers, std::greater(), &Candidate::headings);
  if (headers.size() > 1 && headers[0].headings > 0 && headers[0].headings == headers[1].headings) {
    const auto title = [](const Part& part) { return part.name.empty() ? "the sheet's top" : printable(part.name); };
    throw data_error(sheet.where(headers[1].row.place),
                     sformat("{} and {} (line {}) both have headings that the task uses; use the headings of one "
                             "section, with one that the other lacks",
                             title(headers[1].part), title(headers[0].part), headers[0].row.place + 1));
  }
  return headers[0];
}

// Illumina calls its sections of samples [Data], [BCLConvert_Data] and so on.
Part only_data_section(const Sheet& sheet, std::vector<Part> parts) {
  const Location first_section = sheet.where(parts[0].end);
  std::erase_if(parts, [](const Part& part) { return !lower_case(part.name).ends_with("data]"); });
  if (parts.size() == 1) return parts[0];
  throw data_error(first_section, "the sheet has sections, and none has a heading that the task uses");
}

// Where the task uses no heading, the header is the first row, unless two wider rows show that to be a title.
Candidate header_by_shape(const Sheet& sheet, const std::vector<Part>& parts) {
  const bool has_sections = parts.size() > 1 && first_rows(sheet, parts[0], 2).size() < 2 &&
                            (parts.size() > 2 || first_rows(sheet, parts[0], 1).empty());
  const Part part = has_sections ? only_data_section(sheet, parts) : Part{"", 0, sheet.size()};
  const std::vector<size_t> places = first_rows(sheet, part);
  if (places.empty()) throw data_error({sheet.name()}, "the table has no header");
  std::string head;
  for (const size_t place : places) head.append(sheet.line(place)) += '\n';
  const char separator = sheet.stated_separator().value_or(likeliest_separator(head));
  const auto is_wide = [&](size_t place) { return sheet.tentative_row(place, separator).filled() > 1; };
  const auto first_wide = std::ranges::find_if(places, is_wide);
  const bool has_title = places.end() - first_wide >= 2 && is_wide(first_wide[1]);
  const SheetRow header = sheet.row(has_title ? *first_wide : places[0], separator);
  for (size_t place = part.begin; place < header.place; ++place) {
    const bool is_prose = header.filled() == 1 && sheet.line(place).starts_with("# ");
    if (!sheet.is_commented(place) || is_prose || sheet.line(place).starts_with("##")) continue;
    if (sheet.tentative_row(place, separator).filled() != header.filled()) continue;
    throw data_error(sheet.where(place), sformat("this line or line {} could be the header, as neither has a heading "
                                                 "that the task uses; use one, or remove the # of a header",
                                                 header.place + 1));
  }
  const bool is_one_column = header.cells.size() == 1 && !sheet.stated_separator();
  return {header, is_one_column ? '\t' : separator, 0, part};
}

// A comment of one word may be spelled like a key, and would make one column of the table below it.
void refuse_comment_as_header(const Sheet& sheet, const Candidate& header) {
  if (!sheet.is_commented(header.row.place) || header.row.cells.size() > 1) return;
  for (const size_t place : first_rows(sheet, {"", header.row.end, header.part.end}, 1)) {
    if (candidate_at(sheet, place, {}, {}).row.filled() == 1) continue;
    throw data_error(sheet.where(header.row.place),
                     "this line could be a comment or the header of one column; remove the # of a header");
  }
}

// With no header to go by, the separator is the one that the rows have. A tab is never text.
char separator_without_header(const Sheet& sheet, size_t highest_number) {
  if (sheet.stated_separator()) return *sheet.stated_separator();
  const std::vector<size_t> places = first_rows(sheet, {"", 0, sheet.size()}, SIZE_MAX);
  std::string present;
  std::string even;
  size_t first_split = sheet.size();
  for (const char separator : sheet.separators()) {
    std::set<size_t> widths;
    for (size_t next = 0; const size_t place : places) {
      if (place < next) continue;
      const SheetRow row = sheet.tentative_row(place, separator);
      next = row.end;
      // A row whose quotes are broken under this separator is split roughly, and is refused later if that is chosen.
      const bool is_broken = row.cells.empty() && (separator == '\t' || !sheet.line(place).starts_with('"'));
      const size_t width = is_broken ? split(sheet.line(place), separator).size() : row.cells.size();
      widths.insert(width);
      if (width > 1) first_split = std::min(first_split, place);
    }
    if (widths.empty() || *widths.rbegin() < 2) continue;
    if (separator == '\t') return separator;
    present += separator;
    if (widths.size() == 1) even += separator;
  }
  if (present.empty()) return '\t';
  const std::string& choices = even.size() == 1 ? even : present;
  if (choices.size() > 1) {
    throw data_error(sheet.where(first_split),
                     "commas or semicolons could separate the columns; add a header, or the first line sep=, or sep=;");
  }
  if (highest_number == 1 && (choices == ";" || mentions(lower_case(sheet.name()), {".tsv"}))) {
    throw data_error(sheet.where(first_split),
                     sformat("the {0} could separate columns or be part of {{1}}; add the first line sep={0} for "
                             "columns, or use --each for whole lines",
                             choices));
  }
  return choices[0];
}

// A heading such as 2024 is no column's number, because the row that holds it has fewer cells than that.
Candidate header_of_numbers(const Sheet& sheet, const std::vector<Part>& parts, const KeysInUse& keys) {
  KeysInUse numbers;
  for (const size_t number : keys.numbers) numbers.names.insert(std::to_string(number));
  const Candidate header = header_in(sheet, parts[0], numbers);
  const bool are_headings = header.headings == numbers.names.size() && header.row.cells.size() < *keys.numbers.begin();
  return are_headings ? header : Candidate();
}

}  // namespace

size_t headings_in(const SheetRow& row, const KeysInUse& keys) {
  std::set<std::string> found;
  for (const std::string& cell : row.cells) {
    if (keys.names.contains(folded(cell))) found.insert(folded(cell));
  }
  return found.size();
}

SheetLayout find_layout(const Sheet& sheet, const KeysInUse& keys) {
  const std::vector<Part> parts = parts_of(sheet);
  Candidate header = header_with_headings(sheet, parts, keys);
  if (header.headings == 0 && !keys.numbers.empty() && !keys.has_empty_key) {
    header = header_of_numbers(sheet, parts, keys);
    if (header.headings == 0)
      return {std::nullopt, separator_without_header(sheet, *keys.numbers.rbegin()), 0, sheet.size(), false};
  }
  if (header.headings == 0) header = header_by_shape(sheet, parts);
  refuse_comment_as_header(sheet, header);
  // A table that starts above all sections is the whole sheet, in which [Name] may be a value.
  const size_t end = header.part.name.empty() ? sheet.size() : header.part.end;
  const bool is_below_a_title = !first_rows(sheet, {"", header.part.begin, header.row.place}, 1).empty();
  return {header.row, header.separator, header.row.end, end, is_below_a_title};
}

}  // namespace tu::run
