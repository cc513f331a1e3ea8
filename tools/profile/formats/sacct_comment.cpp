#include "formats/sacct_comment.h"

#include <algorithm>

#include "sys/ids.h"

namespace tu::profile {
namespace {

constexpr std::string_view kBetweenPairs = " \t\n,;";
constexpr size_t kMostPairs = 1000;

// Returns the length of a number such as 4,000,000 at the start of `text`, or 0.
size_t grouped_number_length(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789,"));
  const auto groups = split(number.substr(0, number.find_last_not_of(',') + 1), ',');
  const auto has_three = [](std::string_view group) { return group.size() == 3; };
  if (groups.size() < 2 || groups[0].empty() || groups[0].size() > 3) return 0;
  return std::all_of(groups.begin() + 1, groups.end(), has_three) ? groups[0].size() + 4 * (groups.size() - 1) : 0;
}

// Removes the value at the start of `rest`, and returns it.
std::string_view take_value(std::string_view& rest) {
  const size_t closing =
      rest.starts_with('"') || rest.starts_with('\'') ? rest.find(rest[0], 1) : std::string_view::npos;
  if (closing != std::string_view::npos) return std::exchange(rest, rest.substr(closing + 1)).substr(1, closing - 1);
  std::string_view value = rest.substr(0, rest.find_first_of(",;\n", grouped_number_length(rest)));
  const size_t next_equals = value.find('=', value.find_first_of(" \t"));
  if (next_equals != std::string_view::npos) value = value.substr(0, value.find_last_of(" \t", next_equals));
  rest.remove_prefix(value.size());
  return trim(value);
}

}  // namespace

void read_comment_pairs(std::string_view comment, Record& record) {
  if (trim(comment).starts_with('{')) return;  // Some sites' own tools put JSON there.
  for (size_t pairs = 0; pairs < kMostPairs; ++pairs) {
    const size_t equals = comment.find('=');
    if (equals == std::string_view::npos) return;
    const std::string_view before = comment.substr(0, equals);
    const std::string_view key = before.substr(before.find_last_of(kBetweenPairs) + 1);
    comment.remove_prefix(equals + 1);
    const std::string_view value = take_value(comment);
    if (key.empty() || value.empty()) continue;
    const bool is_grouped = grouped_number_length(value) == value.size();
    if (const auto number = is_grouped ? to_number(replace_all(value, ",", "")) : to_number(value)) {
      entry(record.numerics, key) = *number;
    } else {
      entry(record.categories, key) = value;
    }
  }
}

bool is_snakemake_job_name(std::string_view name) {
  constexpr size_t kUuidLength = 36;
  // In padded columns only the start of the name may be left.
  if (name.ends_with('+')) return name.size() > 9 && is_hex(name.substr(0, 8), 8) && name[8] == '-';
  if (name.size() < kUuidLength) return false;
  const std::string_view uuid = name.substr(name.size() - kUuidLength);
  return uuid[8] == '-' && is_hex(replace_all(uuid, "-", ""), 32);
}

bool read_snakemake_comment(std::string_view comment, Record& record) {
  constexpr std::string_view kRule = "rule_";
  constexpr std::string_view kWildcards = "_wildcards_";
  if (comment.starts_with(kRule)) comment.remove_prefix(kRule.size());
  const std::string_view rule = comment.substr(0, comment.find(kWildcards));
  if (rule.empty() || !std::ranges::all_of(rule, is_name_character)) return false;
  record.kind = rule;
  record.name =
      rule == comment ? record.kind : sformat("{} ({})", rule, comment.substr(rule.size() + kWildcards.size()));
  return true;
}

}  // namespace tu::profile
