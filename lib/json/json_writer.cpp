#include "json/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>

namespace tu {
namespace {

// Appends the first character of `text`, which is not plain, and returns how many bytes that was.
size_t append_special(std::string& out, std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte == '"' || byte == '\\') {
    out += {'\\', text[0]};
  } else if (byte < 0x80) {
    out += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : sformat("\\u{:04x}", byte);
  } else if (const size_t length = utf8_length(text); length == 0 || at_escaped_byte(text)) {
    out += sformat("\\uef{:02x}", byte);
  } else if (byte == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0) {  // a terminal's C1 control
    out += sformat("\\u{:04x}", static_cast<unsigned char>(text[1]));
    return length;
  } else {
    out.append(text.substr(0, length));
    return length;
  }
  return 1;
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  // Most strings are short and plain, and one append is much quicker than three.
  if (std::array<char, 66> quoted; text.size() + 2 <= quoted.size()) {
    size_t size = 0;
    for (; size < text.size() && needs_no_escape(text[size]); ++size) quoted[size + 1] = text[size];
    quoted[0] = quoted[size + 1] = '"';
    if (size == text.size()) {
      out.append(quoted.data(), size + 2);
      return;
    }
  }
  out += '"';
  while (!text.empty()) {
    size_t plain = 0;
    while (plain < text.size() && needs_no_escape(text[plain])) ++plain;
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(append_special(out, text));
  }
  out += '"';
}

JsonWriter& JsonWriter::integer(int64_t number) {
  std::array<char, 24> digits;
  return raw({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
}

JsonWriter& JsonWriter::value(double number) { return raw(std::isfinite(number) ? sformat("{}", number) : "null"); }

}  // namespace tu
