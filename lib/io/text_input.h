// Text as people save it: perhaps compressed, perhaps UTF-16, perhaps with a BOM and CRLF.
#pragma once

#include <vector>

#include "error/error.h"
#include "io/source.h"

namespace tu {

class TextInput {
 public:
  explicit TextInput(const std::string& path);
  TextInput(std::unique_ptr<ByteSource> raw, std::string name);

  const std::string& name() const { return name_; }
  // The decoded bytes, line ends untouched.
  BufferedSource& bytes() { return *bytes_; }
  // Whether the decoded bytes are the very bytes of the file.
  bool is_verbatim() const { return verbatim_; }
  std::string_view rest() { return bytes_->peek(SIZE_MAX); }

  // The next line without its LF or CRLF, or its CR in a file with no LF. It lasts until the next call.
  std::optional<std::string_view> next_line();
  // The next item of a list: a line, which may hold no NUL, or else what a NUL ends.
  std::optional<std::string_view> next_item(bool null_ended);
  // The line last returned.
  Location where() const { return {name_, line_}; }

  static constexpr size_t kLongestLine = size_t{256} << 20;

 private:
  std::string name_;
  bool verbatim_ = true;
  std::unique_ptr<BufferedSource> bytes_;
  uint64_t line_ = 0;
  char line_end_ = '\n';
};

// Takes the first line off `text`, and returns it without the blanks around it.
std::string_view take_line(std::string_view& text);
// Splits the line at blanks.
std::vector<std::string_view> words_of(std::string_view line);

// The number of the line that holds `text[offset]`.
uint64_t line_at(std::string_view text, size_t offset);

}  // namespace tu
