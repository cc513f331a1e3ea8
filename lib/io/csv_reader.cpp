#include "io/csv_reader.h"

#include <algorithm>
#include <map>

#include "text/text.h"

namespace tu {
namespace {

constexpr size_t kMostFields = 100'000;

// How many of the first rows have the commonest number of `separator`s.
size_t agreement(std::string_view head, char separator) {
  std::map<size_t, size_t> rows_with;
  size_t count = 0;
  bool quoted = false;
  char previous = '\n';
  for (size_t i = 0; i <= head.size(); ++i) {
    const char c = i < head.size() ? head[i] : '\n';
    if (c == '"' && (quoted || std::string_view("\",;\t\r\n ").find(previous) != std::string_view::npos))
      quoted = !quoted;
    if (!quoted && c == separator) ++count;
    if (!quoted && (c == '\n' || c == '\r') && count > 0) ++rows_with[std::exchange(count, 0)];
    previous = c;
  }
  size_t best = 0;
  for (const auto& [separators, rows] : rows_with) best = std::max(best, rows);
  return best;
}

// Moves the quoted field that `rest` starts with to `field`.
void read_quoted(std::string_view& rest, const NextLine& next_line, const Location& where, std::string& field) {
  for (rest.remove_prefix(1);;) {
    const size_t end = rest.find('"');
    field.append(rest.substr(0, end));
    if (end == std::string_view::npos) {
      const auto line = next_line();
      if (!line) throw data_error(where, "a quoted field is not closed");
      if (field.size() + line->size() > TextInput::kLongestLine)
        throw data_error(where, "a quoted field is longer than the limit of 256 MiB, or is not closed");
      field += '\n';
      rest = *line;
      continue;
    }
    rest.remove_prefix(end + 1);
    if (!rest.starts_with('"')) return;
    field += '"';
    rest.remove_prefix(1);
  }
}

}  // namespace

void split_csv_row(std::string_view line, char separator, const NextLine& next_line, const Location& where,
                   std::vector<std::string>& fields) {
  fields.clear();
  for (bool more = true; more;) {
    if (fields.size() == kMostFields) throw data_error(where, "the row has more fields than the limit of 100000");
    std::string& field = fields.emplace_back();
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const bool quoted = line.starts_with('"');
    if (quoted) read_quoted(line, next_line, where, field);
    const size_t end = line.find(separator);
    const std::string_view bare = trim(line.substr(0, end));
    if (quoted && !bare.empty()) throw data_error(where, "text follows a closing quote; double a quote inside a field");
    field.append(bare);
    more = end != std::string_view::npos;
    if (more) line.remove_prefix(end + 1);
  }
}

char likeliest_separator(std::string_view head) {
  // On a tie the rarer character wins: commas also stand in names and decimals.
  char separator = ',';
  size_t most = 0;
  for (const char candidate : {'\t', ';', ','}) {
    const size_t rows = agreement(head, candidate);
    if (rows > most) separator = candidate;
    most = std::max(most, rows);
  }
  return separator;
}

CsvReader::CsvReader(TextInput& input) : input_(input) {
  constexpr size_t kHead = 32768;
  const std::string_view head = input.bytes().peek(kHead).substr(0, kHead);
  if (head.starts_with("sep=") && head.size() > 5 && is_blank(head[5])) {
    separator_ = head[4];
    input.next_line();
    return;
  }
  separator_ = likeliest_separator(head);
}

bool CsvReader::next(std::vector<std::string>& fields) {
  const NextLine next_line = [this] { return input_.next_line(); };
  while (const auto line = input_.next_line()) {
    line_ = input_.where().line;
    split_csv_row(*line, separator_, next_line, where(), fields);
    if (std::any_of(fields.begin(), fields.end(), [](const std::string& field) { return !field.empty(); })) return true;
  }
  return false;
}

std::string heading_key(std::string_view heading) {
  std::string key = lower_case(heading);
  std::erase_if(key, [](char c) { return !is_letter(c) && !is_digit(c) && c != '%'; });
  return key;
}

}  // namespace tu
