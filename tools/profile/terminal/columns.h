// Formats tables and wrapped text for a terminal.
#pragma once

#include <optional>

#include "io/output.h"
#include "task/task.h"

namespace tu::profile {

constexpr size_t kLineWidth = 80;

// Makes the text printable, and cuts out its middle if it is wider than `width`.
std::string shortened(std::string_view text, size_t width);
// Shortens the text, and then pads it to `width`.
std::string fitted(std::string_view text, size_t width);

// Returns the prefix that the names share, up to a separator. It is empty if the names or the prefix are short.
std::string_view prefix_to_leave_out(std::span<const std::string_view> names);

// These functions return "-" for an unknown value.
std::string time_cell(std::optional<int64_t> microseconds);
std::string size_cell(std::optional<int64_t> bytes);
std::string percent_cell(std::optional<double> share);

// The first column holds users' text, and is cut to the room that the other columns leave. Those are aligned right.
void write_table(const std::vector<Strings>& rows, Output& out, std::string_view indent = "");

// Writes a table without cutting any cell, however wide that makes it.
void write_whole_table(const std::vector<Strings>& rows, const std::vector<bool>& is_on_the_left, Output& out);

// Writes `lead` and then the wrapped text, whose later lines are indented by the lead's width.
void write_wrapped(std::string_view lead, std::string_view text, Output& out);

}  // namespace tu::profile
