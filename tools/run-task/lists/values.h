// The values that a list's tasks are made of: rows, each with a value for every key.
#pragma once

#include "io/text_input.h"
#include "memory/arena.h"
#include "text/text.h"

namespace tu::run {

constexpr size_t kMostListTasks = 10'000'000;
Error too_many_tasks(const Location& where);

class Values {
 public:
  explicit Values(Strings keys, std::string file = "") : keys_(std::move(keys)), file_(std::move(file)) {}
  // A table with no header has the keys 1, 2 and so on.
  static Values numbered(size_t columns, std::string file);

  void add_row(std::span<const std::string> row, uint64_t line = 0);

  const Strings& keys() const { return keys_; }
  const std::string& file() const { return file_; }
  size_t rows() const { return lines_.size(); }
  std::string_view at(size_t row, size_t column) const { return cells_[row * keys_.size() + column]; }
  bool is_numeric(size_t column) const { return is_numeric_[column]; }
  bool is_a_table() const { return !file_.empty() && !keys_[0].empty(); }
  bool is_numbered() const { return is_numbered_; }
  bool has_headings() const { return is_a_table() && !is_numbered_; }
  // The file is empty for --vary.
  Location where(size_t row) const { return {file_, lines_[row]}; }

 private:
  Strings keys_;
  std::string file_;
  bool is_numbered_ = false;
  std::vector<bool> is_numeric_ = std::vector<bool>(keys_.size(), true);
  Arena text_;
  LargeVector<std::string_view> cells_;
  LargeVector<uint64_t> lines_;
};

// Each of `options` is KEY=A,B,1..5. Refuses a product that is too large before it has cost anything.
std::vector<Values> parse_variations(const Strings& options);

// Returns the heading without letter case, spaces, dashes, underscores and a leading #, none of which tell two headings
// apart.
std::string folded(std::string_view heading);

}  // namespace tu::run
