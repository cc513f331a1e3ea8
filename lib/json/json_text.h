// JSON as it is spelled, for changing one member and leaving every other byte alone.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tu {

// The offset just past the token at `at`: a string, a bracket or separator, or a bare word.
size_t json_token_end(std::string_view text, size_t at);

// The object `text`, which must be valid, with one member set to the JSON `value` and all else untouched.
std::string with_member(std::string_view text, std::string_view key, std::string_view value);

// Where each top-level member of the valid object `text` stands: its quoted key, and its value.
struct MemberText {
  std::string_view key;
  std::string_view value;
};
std::vector<MemberText> member_texts(std::string_view text);

}  // namespace tu
