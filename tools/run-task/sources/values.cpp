#include "sources/values.h"

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "io/csv_reader.h"
#include "task/task_options.h"

namespace tu::run {
namespace {

// 007 is a label.
bool has_leading_zero(std::string_view text) { return text.size() > 1 && text[0] == '0' && is_digit(text[1]); }

// A range as in bash: 1..5, 5..1, 01..10 or 0..100..10.
struct Sequence {
  int64_t first = 0;
  int64_t step = 0;
  int64_t count = 0;
  size_t width = 0;

  std::string at(int64_t place) const { return sformat("{:0{}}", first + place * step, std::max<size_t>(width, 1)); }
};

std::optional<Sequence> sequence_in(std::string_view text) {
  const std::string marked = replace_all(text, "..", "\n");
  const auto parts = split(marked, '\n');
  const auto is_number = [](std::string_view part) { return to_number(part).has_value(); };
  if (parts.size() < 2 || !std::ranges::all_of(parts, is_number)) return std::nullopt;
  const auto is_whole = [](std::string_view part) { return to_integer(part).has_value(); };
  if (parts.size() > 3 || !std::ranges::all_of(parts, is_whole)) {
    throw usage_error(quote(text) + " is no range of whole numbers, such as 1..5 or 0..100..10; list the values");
  }
  const int64_t first = parse_integer(parts[0], -kLargestAmount, kLargestAmount);
  const int64_t last = parse_integer(parts[1], -kLargestAmount, kLargestAmount);
  const int64_t step = parts.size() == 3 ? parse_integer(parts[2], 1, kLargestAmount) : 1;
  const bool is_padded = has_leading_zero(parts[0]) || has_leading_zero(parts[1]);
  return Sequence{first, last < first ? -step : step, std::abs(last - first) / step + 1,
                  is_padded ? std::max(parts[0].size(), parts[1].size()) : 0};
}

int64_t count_of(std::string_view values) {
  int64_t count = 0;
  for (const std::string_view value : split(values, ',')) {
    count = capped_sum(count, sequence_in(value).value_or(Sequence{.count = 1}).count);
  }
  return count;
}

Values variation(const std::string& option) {
  const auto [key, text] = key_and_value(option);
  if (key.find_first_of("{}") != std::string::npos) throw usage_error(quote(key) + " cannot stand between braces");
  if (text.empty()) throw usage_error(quote(key) + " has no values");
  Values values({key});
  for (const std::string_view value : split(text, ',')) {
    const auto sequence = sequence_in(value);
    for (int64_t place = 0; place < (sequence ? sequence->count : 1); ++place) {
      values.add_row(Strings{sequence ? sequence->at(place) : std::string(value)});
    }
  }
  return values;
}

struct Row {
  Strings cells;
  uint64_t line = 0;

  size_t filled() const { return cells.size() - static_cast<size_t>(std::ranges::count(cells, "")); }
};

// A title has fewer cells than the header below it, and none that the task mentions.
size_t place_of_header(const std::vector<Row>& rows, const std::function<bool(std::string_view)>& is_used) {
  size_t widest = 0;
  for (size_t place = 0; place < rows.size(); ++place) {
    const bool is_wider = rows[place].filled() > widest || (widest == 1 && rows[place].cells.size() == 1);
    if (is_wider && std::ranges::any_of(rows[place].cells, is_used)) return place;
    widest = std::max(widest, rows[place].filled());
  }
  const auto is_wide = [](const Row& row) { return row.filled() > 1; };
  const auto first_wide = std::ranges::find_if(rows, is_wide);
  const bool has_title = rows.end() - first_wide >= 2 && is_wide(first_wide[1]);
  return has_title ? static_cast<size_t>(first_wide - rows.begin()) : 0;
}

// The places of the columns that have a heading.
std::vector<size_t> named_columns(const Row& header, const std::string& file) {
  std::vector<size_t> columns;
  std::set<std::string> seen;
  for (size_t column = 0; column < header.cells.size(); ++column) {
    const std::string& heading = header.cells[column];
    if (heading.empty()) continue;
    if (!seen.insert(heading).second) throw data_error({file, header.line}, "two columns are called " + quote(heading));
    columns.push_back(column);
  }
  return columns;
}

// Empty cells at the end of a row, or of the header, are a spreadsheet's padding.
void refuse_ragged(const Row& row, size_t width, const std::string& file) {
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  if (row.cells.size() >= width &&
      std::none_of(row.cells.begin() + static_cast<ptrdiff_t>(width), row.cells.end(), is_filled))
    return;
  throw data_error({file, row.line},
                   sformat("the row has {}, and the header {}", counted(row.cells.size(), "field"), width));
}

}  // namespace

Error too_many_tasks(const Location& where) {
  return data_error(where, sformat("the list would have more tasks than the limit of {}", kMostListTasks));
}

void Values::add_row(std::span<const std::string> row, uint64_t line) {
  for (size_t column = 0; column < row.size(); ++column) {
    const std::string& value = row[column];
    if (value.find('\0') != std::string::npos) throw data_error({file_, line}, "a value holds a NUL");
    if (is_numeric_[column]) is_numeric_[column] = to_number(value) && !has_leading_zero(value);
    cells_.push_back(text_.keep(value));
  }
  lines_.push_back(line);
}

std::vector<Values> parse_variations(const Strings& options) try {
  double product = 1;
  for (const std::string& option : options) product *= static_cast<double>(count_of(key_and_value(option).second));
  if (product > kMostListTasks) throw too_many_tasks({sformat("{:.0f} combinations", product)});
  std::vector<Values> variations;
  for (const std::string& option : options) variations.push_back(variation(option));
  return variations;
} catch (const Error& error) {
  throw usage_error(error.what()).at("--vary");
}

std::string folded(std::string_view heading) {
  std::string key = lower_case(heading);
  std::erase_if(key, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  return key;
}

Values read_table(TextInput input, const std::function<bool(std::string_view)>& is_used, size_t most_rows) {
  constexpr size_t kRowsToFindAHeaderIn = 20;
  CsvReader reader(input);
  const auto read_row = [&reader](Row& row) {
    const bool has_row = reader.next(row.cells);
    row.line = reader.where().line;
    return has_row;
  };
  std::vector<Row> first_rows;
  for (Row row; first_rows.size() < kRowsToFindAHeaderIn && read_row(row);) first_rows.push_back(row);
  if (first_rows.empty()) throw data_error({input.name()}, "the table has no header");
  const size_t header_place = place_of_header(first_rows, is_used);
  const Row& header = first_rows[header_place];
  if (header_place > 0)
    cli::say(Location{input.name(), header.line}.text() + ": taking this for the header, below a title");

  const std::vector<size_t> columns = named_columns(header, input.name());
  const auto named_cells = [&columns](const Row& row) {
    Strings cells;
    for (const size_t column : columns) cells.push_back(row.cells[column]);
    return cells;
  };
  Values values(named_cells(header), input.name());
  const auto add = [&](const Row& row) {
    refuse_ragged(row, columns.back() + 1, input.name());
    if (values.rows() == most_rows) throw too_many_tasks({input.name(), row.line});
    values.add_row(named_cells(row), row.line);
  };
  for (size_t place = header_place + 1; place < first_rows.size(); ++place) add(first_rows[place]);
  for (Row row; read_row(row);) add(row);
  return values;
}

}  // namespace tu::run
