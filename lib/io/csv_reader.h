// CSV as spreadsheets and people write it: separated by commas, semicolons or tabs, quoted or not.
#pragma once

#include <vector>

#include "io/text_input.h"

namespace tu {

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
  void read_quoted(std::string_view& rest, std::string& field);

  TextInput& input_;
  char separator_ = ',';
  uint64_t line_ = 0;
};

// A column's heading with case, spaces and punctuation taken out: "Depends On" is "dependson".
std::string heading_key(std::string_view heading);

}  // namespace tu
