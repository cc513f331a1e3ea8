// A payload's tag: its first line, which in Parsl names the serializer.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "text/text.h"

namespace tu::pack {

constexpr size_t kLongestTag = 255;

inline bool is_tag(std::string_view text) {
  return !text.empty() && text.size() <= kLongestTag && printable(text) == text;
}

// `head` is the payload's first kLongestTag + 1 bytes.
inline std::optional<std::string_view> tag_of(std::string_view head) {
  const size_t end = head.find('\n');
  return end != std::string_view::npos && is_tag(head.substr(0, end)) ? std::optional(head.substr(0, end))
                                                                      : std::nullopt;
}

// Empty for a tag that is not Parsl's.
inline std::string_view meaning_of(std::string_view tag) {
  if (tag == "C2") return "Parsl: a callable, by dill";
  if (tag == "02") return "Parsl: data, by dill";
  if (tag == "01") return "Parsl: data, by pickle (older releases)";
  const auto words = split(tag, ' ');
  const auto is_python_name = [](std::string_view word) {
    return !word.empty() && !is_digit(word[0]) &&
           std::ranges::all_of(word, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; });
  };
  const bool plug_in = words.size() == 2 && is_python_name(words[0]) && is_python_name(words[1]) &&
                       words[1][0] >= 'A' && words[1][0] <= 'Z';
  return plug_in ? "Parsl: a plug-in serializer's module and class" : "";
}

}  // namespace tu::pack
