// Numbers, sizes, durations and number lists, read and written the same in every locale.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tu {

using Micros = std::chrono::microseconds;
using Clock = std::chrono::steady_clock;

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * 1024;
constexpr int64_t kGiB = kMiB * 1024;
// No size or duration is larger, so a few of them add up without overflow.
constexpr int64_t kLargestAmount = int64_t{1} << 60;

// Nothing unless all of `text` is the number, and it is finite.
std::optional<int64_t> to_integer(std::string_view text);
std::optional<double> to_number(std::string_view text);
// Rounded; nothing if it is negative or beyond kLargestAmount.
std::optional<int64_t> to_amount(double value);

// The parsers throw data errors that quote the text and show a right form.
int64_t parse_integer(std::string_view text, int64_t least, int64_t most);
double parse_number(std::string_view text);

// Whether a number with no unit is taken as bytes or seconds, or refused as ambiguous.
enum class Bare { allowed, refused };
int64_t parse_size(std::string_view text, Bare bare);
Micros parse_duration(std::string_view text, Bare bare);

struct Range {
  int64_t first;
  int64_t last;
};
// "0,2-5". "7-" runs to `most`.
std::vector<Range> parse_ranges(std::string_view text, int64_t most);
std::string format_ranges(std::span<const int> ascending);

// Rounded, for people: "1.5 GiB", "3m05s".
std::string human_size(int64_t bytes);
std::string human_duration(Micros duration);

Micros since_epoch();
inline Micros micros(Clock::duration duration) { return std::chrono::duration_cast<Micros>(duration); }
inline Micros micros(const timespec& time) { return std::chrono::seconds(time.tv_sec) + Micros(time.tv_nsec / 1000); }
inline double seconds(Micros duration) { return static_cast<double>(duration.count()) / 1e6; }
inline int64_t divide_up(int64_t amount, int64_t unit) { return (amount + unit - 1) / unit; }
// A sum of amounts that stops at kLargestAmount.
inline int64_t capped_sum(int64_t a, int64_t b) { return a + b < kLargestAmount ? a + b : kLargestAmount; }
inline Micros capped_sum(Micros a, Micros b) { return Micros(capped_sum(a.count(), b.count())); }

}  // namespace tu
