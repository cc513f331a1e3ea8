#include "text/timestamps.h"

#include <array>
#include <ctime>

#include "error/error.h"
#include "text/text.h"

namespace tu {
namespace {

// Takes a number of `digits` digits off the front, after one of the characters in `before` if there are any.
std::optional<int> take_field(std::string_view& text, std::string_view before, size_t digits, int most) {
  const size_t skip = before.empty() ? 0 : 1;
  if (text.size() < skip + digits || (skip > 0 && before.find(text[0]) == std::string_view::npos)) return std::nullopt;
  const std::string_view field = text.substr(skip, digits);
  const auto value = to_integer(field);
  if (!value || !is_digit(field[0]) || *value > most) return std::nullopt;
  text.remove_prefix(skip + digits);
  return static_cast<int>(*value);
}

}  // namespace

std::optional<Micros> to_timestamp(std::string_view text) {
  text = trim(text);
  const auto year = take_field(text, "", 4, 9999);
  const auto month = take_field(text, "-/", 2, 12);
  const auto day = take_field(text, "-/", 2, 31);
  if (!year || !month || !day) return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::year(*year), std::chrono::month(static_cast<unsigned>(*month)),
                                         std::chrono::day(static_cast<unsigned>(*day))};
  if (!date.ok()) return std::nullopt;
  std::tm parts{.tm_mday = *day, .tm_mon = *month - 1, .tm_year = *year - 1900, .tm_isdst = -1};
  parts.tm_hour = take_field(text, "T ", 2, 23).value_or(0);
  parts.tm_min = take_field(text, ":", 2, 59).value_or(0);
  parts.tm_sec = take_field(text, ":", 2, 60).value_or(0);
  double fraction = 0;
  if (text.starts_with('.')) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789", 1));
    fraction = to_number(digits).value_or(0);
    text.remove_prefix(digits.size());
  }
  int64_t whole = 0;
  if (text.empty()) {
    whole = std::mktime(&parts);
  } else {
    const int sign = text[0] == '-' ? -1 : 1;
    const auto hours = text == "Z" ? 0 : take_field(text, "+-", 2, 23);
    const auto minutes = take_field(text, text.starts_with(':') ? ":" : "", 2, 59);
    if (!hours || !(text.empty() || text == "Z")) return std::nullopt;
    whole = timegm(&parts) - int64_t{sign} * (*hours * 3600 + minutes.value_or(0) * 60);
  }
  if (whole < 0) return std::nullopt;
  return Micros(whole * 1'000'000 + to_amount(fraction * 1e6).value_or(0));
}

Micros parse_moment(std::string_view text) {
  if (const auto moment = to_timestamp(text)) return *moment;
  // No one means thirty years ago by a bare number this large.
  const auto epoch = to_number(text.starts_with('@') ? text.substr(1) : text);
  if (epoch && (text.starts_with('@') || *epoch > 1e9)) {
    if (const auto moment = to_amount(*epoch * 1e6)) return Micros(*moment);
  }
  try {
    return since_epoch() - parse_duration(text, Bare::allowed);
  } catch (const Error&) {
    throw data_error(quote(text) + " is not a time; write 2026-12-25T14:30, @SECONDS, or how long ago, such as 2h");
  }
}

std::string format_timestamp(int64_t epoch_us) {
  const std::time_t whole = epoch_us / 1'000'000;
  std::tm parts{};
  localtime_r(&whole, &parts);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &parts)};
}

}  // namespace tu
