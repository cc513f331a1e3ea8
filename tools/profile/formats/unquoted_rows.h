// Tables whose writer quotes nothing, so that free text may hold the separator and line ends. What the other columns
// must look like tells where such text ends.
#pragma once

#include "formats/oddities.h"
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
  // Whether a value, or a piece of a list, or the first piece of free text, could be this column's. Null: any could.
  bool (*fits)(std::string_view) = nullptr;
  bool is_key = false;   // what fits it is a sign that a row starts
  bool is_read = false;  // free text that the importer uses
};

class UnquotedRows {
 public:
  UnquotedRows(std::vector<ColumnShape> columns, std::string separator, Oddities& oddities);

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
    bool is_doubtful;
  };
  std::optional<Alignment> align(const Cells& pieces) const;

  std::vector<ColumnShape> columns_;
  std::string separator_;
  Oddities& oddities_;
  size_t first_free_;  // these two are the number of columns if none is free
  size_t first_text_;
  std::string text_;
  size_t pieces_ = 0;
  uint64_t line_ = 0;
  int false_starts_ = 0;
  bool has_line_end_ = false;
  size_t last_whole_size_ = 0;  // of `text_`, when it last seemed whole and yet went on
};

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator);

}  // namespace tu::profile
