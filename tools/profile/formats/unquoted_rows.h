// Finds the fields of tables whose writer quotes nothing, so that free text may hold the separator and line ends. The
// shapes of the other columns show where such text ends. A piece is the text between two separators.
#pragma once

#include "formats/import_problems.h"
#include "io/text_input.h"

namespace tu::profile {

struct ColumnShape {
  enum class Holds {
    value,  // never the separator
    list,   // perhaps the separator
    name,   // free text, but seldom the separator or a line end
    text,   // free text, often with both
  };
  Holds holds = Holds::value;
  // Tests whether a value, a piece of a list, or the first piece of free text could be this column's. Null accepts all.
  bool (*fits)(std::string_view) = nullptr;
  bool is_key = false;   // A piece that fits this column is a sign that a row starts.
  bool is_read = false;  // The importer uses this column's free text.
};

class UnquotedRows {
 public:
  UnquotedRows(std::vector<ColumnShape> columns, std::string separator, ImportProblems& problems);

  using Cells = std::vector<std::string_view>;
  using Visit = std::function<void(uint64_t line, const Cells&)>;

  // A row is visited once the next line, or finish(), shows it to be whole.
  void add(std::string_view line, uint64_t number, const Visit& visit);
  void finish(const Visit& visit);

 private:
  bool opens_row(const Cells& pieces) const;
  bool surely_opens_row(const Cells& pieces) const;
  bool is_whole() const;
  bool goes_on_with(const Cells& pieces);

  struct Alignment {
    Cells cells;
    bool is_uncertain;
  };
  std::optional<Alignment> align(const Cells& pieces) const;

  std::vector<ColumnShape> columns_;
  std::string separator_;
  ImportProblems& problems_;
  size_t first_free_;  // Each of these two is the number of columns if there is no such column.
  size_t first_text_;
  std::string text_;
  size_t pieces_ = 0;
  uint64_t line_ = 0;
  int false_starts_ = 0;
  bool has_line_end_ = false;
  size_t last_whole_size_ = 0;  // the size of `text_` when it last looked like a whole row but went on
};

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator);

}  // namespace tu::profile
