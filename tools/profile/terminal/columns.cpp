#include "terminal/columns.h"

#include <algorithm>

#include "text/text.h"

namespace tu::profile {
namespace {

// The character must be valid UTF-8. wcwidth() is not used because it depends on the locale.
size_t width_of_character(std::string_view character) {
  const auto within = [character](std::string_view first, std::string_view last) {
    return character >= first && character <= last;
  };
  if (within("\u0300", "\u036F") || within("\u200B", "\u200D") || within("\uFE00", "\uFE0F")) return 0;
  const bool wide = within("\u1100", "\u115F") || within("\u2E80", "\uA4CF") || within("\uAC00", "\uD7A3") ||
                    within("\uF900", "\uFAFF") || within("\uFF00", "\uFF60") || within("\U0001F300", "\U0003FFFD");
  return wide ? 2 : 1;
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.push_back(text.substr(0, std::max<size_t>(utf8_length(text), 1)));
  return characters;
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  for (const std::string_view character : characters_of(text)) width += width_of_character(character);
  return width;
}

}  // namespace

std::string shortened(std::string_view text, size_t width) {
  std::string shown = printable(text);
  if (width_of(shown) <= width) return shown;
  const auto characters = characters_of(shown);
  std::string head;
  std::string tail;
  size_t used = 1;
  for (size_t front = 0, back = characters.size();;) {
    const bool from_back = front > characters.size() - back;
    const std::string_view next = from_back ? characters[--back] : characters[front++];
    if ((used += width_of_character(next)) > width) return head.append("~").append(tail);
    if (from_back) {
      tail.insert(0, next);
    } else {
      head.append(next);
    }
  }
}

std::string fitted(std::string_view text, size_t width) {
  std::string shown = shortened(text, width);
  return shown.append(width - std::min(width, width_of(shown)), ' ');
}

std::string_view prefix_to_leave_out(std::span<const std::string_view> names) {
  constexpr size_t kLongName = 24;
  constexpr size_t kShortestPrefix = 6;
  if (names.size() < 2 || std::ranges::max(names, {}, &std::string_view::size).size() <= kLongName) return "";
  std::string_view shared = names[0];
  for (const std::string_view name : names) {
    const size_t length = std::ranges::mismatch(shared, name).in1 - shared.begin();
    shared = shared.substr(0, length == name.size() && length > 0 ? length - 1 : length);
  }
  shared = shared.substr(0, shared.find_last_of(".:/_-") + 1);
  return shared.size() >= kShortestPrefix ? shared : "";
}

std::string time_cell(std::optional<int64_t> microseconds) {
  return microseconds.value_or(-1) < 0 ? "-" : human_duration(Micros(*microseconds));
}

std::string size_cell(std::optional<int64_t> bytes) { return bytes.value_or(-1) < 0 ? "-" : human_size(*bytes); }

std::string percent_cell(std::optional<double> share) {
  return !share                         ? "-"
         : *share > 0 && *share < 0.005 ? "<1%"
         : *share >= 100                ? ">9999%"
                                        : sformat("{:.0f}%", 100 * *share);
}

static std::vector<size_t> widths_of(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(printable(row[column])));
  }
  return widths;
}

void write_whole_table(const std::vector<Strings>& rows, const std::vector<bool>& is_on_the_left, Output& out) {
  const std::vector<size_t> widths = widths_of(rows);
  for (const Strings& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const std::string padding(widths[column] - width_of(cell), ' ');
      line.append(column > 0 ? "  " : "").append(is_on_the_left[column] ? cell + padding : padding + cell);
    }
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

void write_table(const std::vector<Strings>& rows, Output& out, std::string_view indent) {
  std::vector<size_t> widths = widths_of(rows);
  size_t taken = indent.size();
  for (size_t column = 1; column < widths.size(); ++column) taken += 2 + widths[column];
  widths[0] = std::min(widths[0], std::max<size_t>(kLineWidth - std::min(taken, kLineWidth), 8));
  for (const Strings& row : rows) {
    std::string line = fitted(row[0], widths[0]);
    for (size_t column = 1; column < row.size(); ++column)
      line.append(2 + widths[column] - width_of(row[column]), ' ').append(row[column]);
    out << indent << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

void write_wrapped(std::string_view lead, std::string_view text, Output& out) {
  const size_t room = kLineWidth - lead.size();
  std::string line;
  out << lead;
  for (const std::string_view piece : split(text, ' ')) {
    const std::string word = shortened(piece, room);
    if (!line.empty() && width_of(line) + 1 + width_of(word) > room)
      out << std::exchange(line, "") << '\n' << std::string(lead.size(), ' ');
    line.append(line.empty() ? "" : " ").append(word);
  }
  out << line << '\n';
}

}  // namespace tu::profile
