#include "lists/values.h"

#include <algorithm>

#include "task/task_options.h"

namespace tu::run {
namespace {

// A value such as 007 is a label, and not a number.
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

// A comma inside brackets belongs to its value, as in [64,32]. Brackets that are never closed are mere text.
std::vector<std::string_view> values_in(std::string_view text) {
  std::vector<std::string_view> values;
  size_t start = 0;
  int depth = 0;
  for (size_t place = 0; place < text.size(); ++place) {
    const std::string_view character = text.substr(place, 1);
    depth = mentions("([{", {character}) ? depth + 1 : mentions(")]}", {character}) ? std::max(depth - 1, 0) : depth;
    if (character != "," || depth > 0) continue;
    values.push_back(text.substr(start, place - start));
    start = place + 1;
  }
  const std::string_view rest = text.substr(start);
  for (const std::string_view value : depth > 0 ? split(rest, ',') : std::vector{rest}) values.push_back(value);
  return values;
}

int64_t count_of(std::string_view values) {
  int64_t count = 0;
  for (const std::string_view value : values_in(values)) {
    count = capped_sum(count, sequence_in(value).value_or(Sequence{.count = 1}).count);
  }
  return count;
}

Values variation(const std::string& option) {
  const auto [key, text] = key_and_value(option);
  if (key.find_first_of("{}") != std::string::npos) throw usage_error(quote(key) + " cannot stand between braces");
  if (text.empty()) throw usage_error(quote(key) + " has no values");
  const bool is_the_shells = text.starts_with('{') && text.find('}') == text.size() - 1 &&
                             mentions(text, {",", ".."}) && !mentions(text, {":", "="});
  if (is_the_shells) throw usage_error(sformat("{} would be one value; leave the braces out", quote(text)));
  Values values({key});
  for (const std::string_view value : values_in(text)) {
    const auto sequence = sequence_in(value);
    for (int64_t place = 0; place < (sequence ? sequence->count : 1); ++place) {
      values.add_row(Strings{sequence ? sequence->at(place) : std::string(value)});
    }
  }
  return values;
}

}  // namespace

Error too_many_tasks(const Location& where) {
  return data_error(where, sformat("the list would have more tasks than the limit of {}", kMostListTasks));
}

Values Values::numbered(size_t columns, std::string file) {
  Strings keys;
  for (size_t column = 1; column <= columns; ++column) keys.push_back(std::to_string(column));
  Values values(std::move(keys), std::move(file));
  values.is_numbered_ = true;
  return values;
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
  std::string key = lower_case(heading.substr(heading.size() > 1 && heading[0] == '#' ? 1 : 0));
  std::erase_if(key, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  return key;
}

}  // namespace tu::run
