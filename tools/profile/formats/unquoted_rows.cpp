#include "formats/unquoted_rows.h"

#include <algorithm>

namespace tu::profile {
namespace {

using Holds = ColumnShape::Holds;

// These are the costs of a reading that cannot be right, and of a piece that is only unusual for its column.
constexpr int64_t kImpossible = int64_t{1} << 40;
constexpr int64_t kUnlikely = int64_t{1} << 20;
constexpr int kMostFalseStarts = 100;
constexpr size_t kMostReadings = size_t{1} << 22;

bool is_free(const ColumnShape& column) { return column.holds == Holds::name || column.holds == Holds::text; }

bool fits(const ColumnShape& column, std::string_view piece) {
  return column.fits == nullptr || column.fits(trim(piece));
}

int64_t cost_of_opening(const ColumnShape& column, std::string_view piece) {
  const bool has_line_end = piece.find('\n') != std::string_view::npos;
  if (!is_free(column)) return !has_line_end && fits(column, piece) ? 0 : kImpossible;
  return (fits(column, piece) ? 0 : kUnlikely) + (has_line_end && column.holds == Holds::name ? 1 : 0);
}

// If the text fits two columns, it goes to the one that is not imported.
int64_t cost_of_continuing(const ColumnShape& column, std::string_view piece) {
  if (column.holds == Holds::value) return kImpossible;
  if (column.holds == Holds::list) return piece.empty() ? kImpossible : 1 + cost_of_opening(column, piece);
  return column.is_read ? 3 : 2;
}

}  // namespace

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; end != std::string_view::npos;) {
    end = pieces.size() < kMostReadings ? text.find(separator) : std::string_view::npos;
    pieces.push_back(text.substr(0, end));
    if (end != std::string_view::npos) text.remove_prefix(end + separator.size());
  }
  return pieces;
}

UnquotedRows::UnquotedRows(std::vector<ColumnShape> columns, std::string separator, ImportProblems& problems)
    : columns_(std::move(columns)),
      separator_(std::move(separator)),
      problems_(problems),
      first_free_(std::ranges::find_if(columns_, is_free) - columns_.begin()),
      first_text_(std::ranges::find(columns_, Holds::text, &ColumnShape::holds) - columns_.begin()) {}

bool UnquotedRows::opens_row(const Cells& pieces) const {
  if (pieces.size() <= first_free_) return false;
  bool has_key = false;
  for (size_t at = 0; at < first_text_; ++at) {
    if (!columns_[at].is_key) continue;
    const auto fit = [&](std::string_view piece) { return fits(columns_[at], piece); };
    if (at >= pieces.size() ||
        !std::any_of(pieces.begin() + at, at < first_free_ ? pieces.begin() + at + 1 : pieces.end(), fit))
      return false;
    has_key = true;
  }
  if (has_key) return true;
  if (pieces.size() <= std::min(first_text_, columns_.size() - 1)) return false;
  for (size_t at = 0; at < first_text_; ++at) {
    if (!fits(columns_[at], pieces[at])) return false;
  }
  return true;
}

// Whether the text has enough pieces, and ends in what the columns after the last free one hold.
bool UnquotedRows::is_whole() const {
  if (pieces_ < columns_.size() || is_free(columns_.back())) return false;
  std::string_view rest = text_;
  for (size_t at = columns_.size() - 1; !is_free(columns_[at]); --at) {
    const size_t mark = rest.rfind(separator_);
    if (cost_of_opening(columns_[at], rest.substr(mark + separator_.size())) > 0) return false;
    if (columns_[at].holds == Holds::list) break;
    rest = rest.substr(0, mark);
  }
  return true;
}

bool UnquotedRows::surely_opens_row(const Cells& pieces) const {
  if (pieces.size() >= columns_.size()) return true;
  const auto leading = std::span(columns_).first(first_text_);
  if (pieces.size() <= first_text_ || std::ranges::none_of(leading, &ColumnShape::is_key)) return false;
  for (size_t at = 0; at < first_text_; ++at) {
    if (std::none_of(pieces.begin() + at, pieces.end(),
                     [&](std::string_view piece) { return fits(columns_[at], piece); }))
      return false;
  }
  return true;
}

bool UnquotedRows::goes_on_with(const Cells& pieces) {
  if (pieces_ <= first_free_ || first_free_ == columns_.size()) return false;
  if (text_.size() > TextInput::kLongestLine) return false;
  if (!opens_row(pieces)) {
    if (!is_whole()) return true;
    // A line of free text may happen to end as a row does. Where a key would show the next row, the text may go on.
    const bool has_key = std::ranges::any_of(std::span(columns_).first(first_text_), &ColumnShape::is_key);
    if (!has_key || !has_line_end_ || first_text_ == columns_.size()) return false;
    last_whole_size_ = text_.size();
    return true;
  }
  // A row that does not fit the columns yet may go on in a line that only resembles the start of another row.
  return !surely_opens_row(pieces) && ++false_starts_ <= kMostFalseStarts && !align(split_at(text_, separator_));
}

void UnquotedRows::add(std::string_view line, uint64_t number, const Visit& visit) {
  const Cells pieces = split_at(line, separator_);
  if (pieces.size() == 1 && trim(line).empty()) return;
  if (goes_on_with(pieces)) {
    text_.append("\n").append(line);
    pieces_ += pieces.size() - 1;
    has_line_end_ = true;
    return;
  }
  finish(visit);
  text_ = line;
  pieces_ = pieces.size();
  line_ = number;
  false_starts_ = 0;
  has_line_end_ = false;
  last_whole_size_ = 0;
}

void UnquotedRows::finish(const Visit& visit) {
  if (std::exchange(pieces_, 0) == 0) return;
  const Cells pieces = split_at(text_, separator_);
  if (std::ranges::all_of(pieces, [](std::string_view piece) { return trim(piece).empty(); })) return;
  if (pieces.size() == columns_.size() && text_.find('\n') == std::string::npos) return visit(line_, pieces);
  auto aligned = align(pieces);
  if (!aligned && last_whole_size_ > 0) {
    const std::string_view whole = std::string_view(text_).substr(0, last_whole_size_);
    aligned = align(split_at(whole, separator_));
    if (aligned) problems_.leave_out_row(line_ + line_at(whole, whole.size()), "this line is part of no row");
  }
  if (!aligned) {
    return problems_.leave_out_row(
        line_, sformat("cannot fit {} to the {} headings", counted(pieces.size(), "field"), columns_.size()));
  }
  if (aligned->is_uncertain)
    problems_.note_uncertain(
        line_,
        "the separator in its free text could belong to either of two fields; write the file with another separator");
  visit(line_, aligned->cells);
}

// Finds the cheapest way to assign the pieces to the columns in order, by dynamic programming. A state is a column and
// the number of extra pieces, beyond one for each column, that have been assigned so far.
std::optional<UnquotedRows::Alignment> UnquotedRows::align(const Cells& pieces) const {
  if (pieces.size() < columns_.size()) return std::nullopt;
  const size_t width = pieces.size() - columns_.size() + 1;
  if (width * columns_.size() > kMostReadings) return std::nullopt;
  struct Reading {
    int64_t cost = kImpossible;
    bool opens = false;    // the state's piece is its column's first
    bool is_tied = false;  // An equally cheap reading gives other text to a column that is imported.
  };
  std::vector<Reading> best(width * columns_.size());
  for (size_t column = 0; column < columns_.size(); ++column) {
    const ColumnShape& shape = columns_[column];
    for (size_t extra = 0; extra < width; ++extra) {
      const Reading left = column > 0 ? best[(column - 1) * width + extra] : Reading{extra == 0 ? 0 : kImpossible};
      const Reading own = extra > 0 ? best[column * width + extra - 1] : Reading{};
      const int64_t opening = left.cost + cost_of_opening(shape, pieces[column + extra]);
      const int64_t continuing = own.cost + cost_of_continuing(shape, pieces[column + extra]);
      const bool opens = opening <= continuing;
      best[column * width + extra] = {std::min({opening, continuing, kImpossible}), opens,
                                      (opens ? left : own).is_tied || (opening == continuing && shape.is_read)};
    }
  }
  if (best.back().cost == kImpossible) return std::nullopt;
  Cells cells(columns_.size());
  size_t extra = width - 1;
  for (size_t column = columns_.size(); column-- > 0;) {
    const std::string_view last = pieces[column + extra];
    while (!best[column * width + extra].opens) --extra;
    cells[column] = {pieces[column + extra].begin(), last.end()};
  }
  return Alignment{std::move(cells), best.back().is_tied};
}

}  // namespace tu::profile
