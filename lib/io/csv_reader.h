// CSV as spreadsheets and people write it: separated by commas, semicolons or tabs, quoted or not.
#pragma once

#include <functional>
#include <vector>

#include "io/text_input.h"

namespace tu {

using NextLine = std::function<std::optional<std::string_view>()>;

// Splits the row that starts with `line`. A quoted field that holds a line break takes more lines from `next_line`.
void split_csv_row(std::string_view line, char separator, const NextLine& next_line, const Location& where,
                   std::vector<std::string>& fields);
// The tab, semicolon or comma that splits the most lines of `head` into the same number of fields.
char likeliest_separator(std::string_view head);

class CsvReader {
 public:
  // The separator is the one that the first lines agree on, or the one that a "sep=" line names.
  explicit CsvReader(TextInput& input);

  // The next row with anything in it. Blanks around an unquoted field are dropped.
  bool next(std::vector<std::string>& fields);
  // Where that row began.
  Location where() const { return {input_.name(), line_}; }
  char separator() const { return separator_; }

 private:
  TextInput& input_;
  char separator_ = ',';
  uint64_t line_ = 0;
};

// A column's heading with case, spaces and punctuation taken out: "Depends On" is "dependson".
std::string heading_key(std::string_view heading);

}  // namespace tu
