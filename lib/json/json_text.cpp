#include "json/json_text.h"

#include <algorithm>

#include "text/text.h"

namespace tu {

size_t json_token_end(std::string_view text, size_t at) {
  if (text[at] == '"') {
    for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) {
      if (text[at] == '\\') ++at;
    }
    return std::min(at + 1, text.size());
  }
  return std::min(std::max(at + 1, text.find_first_of("{}[],:\" \t\r\n", at)), text.size());
}

std::vector<MemberText> member_texts(std::string_view text) {
  std::vector<MemberText> members;
  std::string_view last_token;
  size_t depth = 0;
  size_t value_start = 0;
  for (size_t at = 0, end = 0; (at = text.find_first_not_of(" \t\r\n", end)) != std::string_view::npos;) {
    const char c = text[at];
    end = json_token_end(text, at);
    if (depth == 1 && c == ':') {
      members.push_back({last_token, {}});
      value_start = end;
    } else if (depth == 1 && (c == ',' || c == '}') && !members.empty()) {
      members.back().value = trim(text.substr(value_start, at - value_start));
    }
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    last_token = text.substr(at, end - at);
  }
  return members;
}

std::string with_member(std::string_view text, std::string_view key, std::string_view value) {
  const std::string quoted = sformat("\"{}\"", key);
  const std::vector<MemberText> members = member_texts(text);
  // Of repeated keys, readers take the last.
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    if (member->key != quoted) continue;
    return std::string(text).replace(static_cast<size_t>(member->value.data() - text.data()), member->value.size(),
                                     value);
  }
  return sformat("{}{}{}:{}}}", text.substr(0, text.rfind('}')), members.empty() ? "" : ",", quoted, value);
}

}  // namespace tu
