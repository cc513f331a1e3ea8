// Text in columns, for terminals.
#pragma once

#include <optional>

#include "io/output.h"
#include "task/task.h"

namespace tu::profile {

constexpr size_t kLineWidth = 80;

// Printable, and cut in the middle if it is wider than `width`.
std::string shortened(std::string_view text, size_t width);
// The same, then padded to `width`.
std::string fitted(std::string_view text, size_t width);

// What long names all begin with, up to a separator. Empty if they are short, or it is.
std::string_view prefix_to_leave_out(std::span<const std::string_view> names);

// "-" for what is unknown.
std::string time_cell(std::optional<int64_t> microseconds);
std::string size_cell(std::optional<int64_t> bytes);
std::string percent_cell(std::optional<double> share);

// The first column holds users' text, and takes the room that the others leave; those are aligned right.
void write_table(const std::vector<Strings>& rows, Output& out, std::string_view indent = "");

// Nothing is cut, however wide that makes it. `is_on_the_left` says how each column is aligned.
void write_whole_table(const std::vector<Strings>& rows, const std::vector<bool>& is_on_the_left, Output& out);

// `text` after `lead`, wrapped, with later lines indented as far.
void write_wrapped(std::string_view lead, std::string_view text, Output& out);

}  // namespace tu::profile
