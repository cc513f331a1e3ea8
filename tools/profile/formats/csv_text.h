// Defines the columns and the escaping on which our CSV export and import agree.
#pragma once

#include <algorithm>

#include "record/record.h"

namespace tu::profile {

constexpr std::string_view kCategoryPrefix = "category.";
constexpr std::string_view kNumericPrefix = "numeric.";

// The `cmd` column always holds words. This column says "script" where the record has a string instead.
constexpr std::string_view kCommandForm = "cmd_form";

// Calls visit(path, member) for each field of a record, but for the categories and numerics, which have a column
// for each key. A path is a prefix and a key, such as "requested" and "cpus".
void each_column(auto& record, const auto& visit) {
  Record::each_field(record, [&](std::string_view key, auto& member, auto... /*form*/) {
    using Member = std::remove_cvref_t<decltype(member)>;
    if constexpr (HasFields<Member>) {
      Member::each_field(member, [&](std::string_view inner_key, auto& inner, auto... /*form*/) {
        visit(std::pair(key, inner_key), inner);
      });
    } else if constexpr (!std::same_as<Member, StringMap> && !std::same_as<Member, NumberMap>) {
      visit(std::pair(std::string_view(key == "cpus" || key == "gpus" ? "bound" : ""), key), member);
    }
  });
}

// Returns the headings in the order of each_column().
inline Strings column_headings() {
  Strings headings;
  const Record record;
  each_column(record, [&headings](const auto& path, const auto& /*member*/) {
    headings.push_back(sformat("{}{}{}", path.first, path.first.empty() ? "" : "_", path.second));
  });
  return headings;
}

// Only in our own export does a column such as "samples" or "worker" mean the record's field. `keys` are the
// heading_key()s.
inline bool is_own_export(const Strings& keys) { return std::ranges::count(keys, "cmdform") > 0; }

// A spreadsheet would run such text as a formula, so it is written after an apostrophe. Text that already looks guarded
// gets one more apostrophe, so that the import can always take one off.
inline bool needs_guard(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  return first != std::string_view::npos && std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

inline std::string_view unguarded(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell) ? cell.substr(1) : cell;
}

}  // namespace tu::profile
