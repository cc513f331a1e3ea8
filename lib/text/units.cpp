#include "text/units.h"

#include <array>
#include <charconv>
#include <cmath>

#include "text/text.h"

namespace tu {
namespace {

template <class Number>
std::optional<Number> to_whole(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// Takes a number and the letters after it off the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::string& unit) {
  if (text.empty() || !(is_digit(text[0]) || text[0] == '.')) return std::nullopt;
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc()) return std::nullopt;
  text = trim(text.substr(static_cast<size_t>(result.ptr - text.data())));
  size_t letters = 0;
  while (letters < text.size() && is_letter(text[letters])) ++letters;
  unit = lower_case(text.substr(0, letters));
  text = trim(text.substr(letters));
  return value;
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgtp").find(unit[0]);
  if (power == std::string_view::npos || !is_one_of(unit.substr(1), {"", "b", "i", "ib"})) return std::nullopt;
  return std::pow(1024.0, static_cast<double>(power + 1));
}

std::optional<double> seconds_in(std::string_view unit) {
  if (unit == "us") return 1e-6;
  if (unit == "ms") return 1e-3;
  if (is_one_of(unit, {"s", "sec"})) return 1;
  if (is_one_of(unit, {"m", "min"})) return 60;
  if (unit == "h") return 3600;
  if (unit == "d") return 86400;
  return std::nullopt;
}

// "90s", "1h 30m".
std::optional<double> seconds_with_units(std::string_view text) {
  double total = 0;
  do {
    std::string unit;
    const auto count = take_quantity(text, unit);
    const auto scale = seconds_in(unit);
    if (!count || !scale) return std::nullopt;
    total += *count * *scale;
  } while (!text.empty());
  return total;
}

// Slurm's forms: MM:SS, HH:MM:SS, D-HH, D-HH:MM and D-HH:MM:SS.
std::optional<double> seconds_on_clock(std::string_view text) {
  double total = 0;
  const size_t dash = text.find('-');
  if (dash != std::string_view::npos) {
    const auto days = to_integer(text.substr(0, dash));
    if (!days) return std::nullopt;
    total = static_cast<double>(*days) * 86400;
    text.remove_prefix(dash + 1);
  }
  const auto parts = split(text, ':');
  if (parts.size() > 3) return std::nullopt;
  double scale = dash != std::string_view::npos || parts.size() == 3 ? 3600 : 60;
  for (const std::string_view part : parts) {
    const auto count = to_number(part);
    if (!count || !is_digit(part[0])) return std::nullopt;
    total += *count * scale;
    scale /= 60;
  }
  return total;
}

}  // namespace

std::optional<int64_t> to_integer(std::string_view text) { return to_whole<int64_t>(text); }

std::optional<double> to_number(std::string_view text) {
  const auto value = to_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> to_amount(double value) {
  if (!(value >= 0 && value <= static_cast<double>(kLargestAmount))) return std::nullopt;
  return std::llround(value);
}

int64_t parse_integer(std::string_view text, int64_t least, int64_t most) {
  const auto value = to_integer(trim(text));
  if (!value || *value < least || *value > most) {
    throw data_error(sformat("{} is not a whole number from {} to {}", quote(text), least, most));
  }
  return *value;
}

double parse_number(std::string_view text) {
  const auto value = to_number(trim(text));
  if (!value) throw data_error(quote(text) + " is not a number; write it like 12, 0.5 or 4e7");
  return *value;
}

int64_t parse_size(std::string_view text, Bare bare) {
  std::string_view rest = trim(text);
  std::string unit;
  const auto count = take_quantity(rest, unit);
  const auto scale = bytes_in(unit);
  if (!count || !scale || !rest.empty()) throw data_error(quote(text) + " is not a size; write it like 512M or 1.5G");
  if (unit.empty() && bare == Bare::refused && *count != 0) {
    throw data_error(
        sformat("{} has no unit; write {}M for mebibytes or {}B for bytes", quote(text), trim(text), trim(text)));
  }
  const auto bytes = to_amount(*count * *scale);
  if (!bytes) throw data_error(quote(text) + " is too large a size");
  return *bytes;
}

Micros parse_duration(std::string_view text, Bare bare) {
  text = trim(text);
  std::optional<double> total = to_number(text);
  if (total && *total > 0 && bare == Bare::refused) {
    throw data_error(sformat("{} has no unit; write {}s for seconds or {}m for minutes", quote(text), text, text));
  }
  if (!total) total = seconds_with_units(text);
  if (!total && text.find_first_of(":-") != std::string_view::npos) total = seconds_on_clock(text);
  if (!total || *total < 0) throw data_error(quote(text) + " is not a duration; write it like 90s, 1.5h or HH:MM:SS");
  const auto count = to_amount(*total * 1e6);
  // A century keeps every deadline within the clocks' range.
  if (!count || *total > 100 * 366 * 86400.0) throw data_error(quote(text) + " is longer than the limit of 100 years");
  return Micros(*count);
}

std::vector<Range> parse_ranges(std::string_view text, int64_t most) {
  std::vector<Range> ranges;
  for (const std::string_view part : split(text, ',')) {
    const size_t dash = part.find('-');
    const auto first = to_integer(trim(part.substr(0, dash)));
    auto last = first;
    if (dash != std::string_view::npos) last = dash + 1 == part.size() ? most : to_integer(trim(part.substr(dash + 1)));
    if (!first || !last || *last < *first) throw data_error(quote(text) + " is not a list like 0,2-5");
    if (*last > most) throw data_error(sformat("{} goes beyond the limit of {}", quote(text), most));
    ranges.push_back({*first, *last});
  }
  return ranges;
}

std::string format_ranges(std::span<const int> ascending) {
  std::vector<std::string> parts;
  for (size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    parts.push_back(first == last ? std::to_string(ascending[first])
                                  : sformat("{}-{}", ascending[first], ascending[last]));
  }
  return join(parts, ",");
}

std::string human_size(int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 999.5; value /= 1024) ++unit;
  return sformat("{:.{}f} {}", value, unit > 0 && value < 9.95 ? 1 : 0, kUnits[unit]);
}

std::string human_duration(Micros duration) {
  const double exact = seconds(duration);
  if (exact < 0.00995) return sformat("{:.1f}ms", exact * 1e3);
  if (exact < 0.9995) return sformat("{:.0f}ms", exact * 1e3);
  if (exact < 59.95) return sformat("{:.1f}s", exact);
  const int64_t whole = std::llround(exact);
  if (whole < 3600) return sformat("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 86400) return sformat("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return sformat("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

Micros since_epoch() { return std::chrono::duration_cast<Micros>(std::chrono::system_clock::now().time_since_epoch()); }

}  // namespace tu
