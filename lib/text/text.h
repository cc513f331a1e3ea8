// Putting byte strings together and taking them apart, and making them safe to show or to hand to a shell.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "error/error.h"

namespace tu {

using Strings = std::vector<std::string>;
// A few values by name, in the order in which they were added.
template <class Value>
using Map = std::vector<std::pair<std::string, Value>>;
using StringMap = Map<std::string>;
using NumberMap = Map<double>;

template <class Value>
const Value* lookup(const Map<Value>& map, std::string_view key) {
  for (const auto& [name, value] : map) {
    if (name == key) return &value;
  }
  return nullptr;
}

template <class Value>
Value& entry(Map<Value>& map, std::string_view key) {
  const Value* known = lookup(map, key);
  return known != nullptr ? const_cast<Value&>(*known) : map.emplace_back(key, Value()).second;
}

// fmt's formatting, compiled once: callers parse only the light header, and no program has to load libfmt.
std::string vsformat(fmt::string_view pattern, fmt::format_args args);
template <class... Args>
std::string sformat(fmt::format_string<Args...> pattern, Args&&... args) {
#if FMT_VERSION >= 100000
  return vsformat(pattern.get(), fmt::make_format_args(args...));
#else
  return vsformat(pattern, fmt::make_format_args(args...));
#endif
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
// As in the name of a shell's variable.
inline bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
std::string_view base_name(std::string_view path);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);
bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases);

inline Strings operator+(Strings words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& part : parts) {
    joined.append(before).append(part);
    before = separator;
  }
  return joined;
}

// The length of the valid UTF-8 sequence that `text` starts with, or 0.
size_t utf8_length(std::string_view text);

// Control characters and bytes that are not UTF-8 become \n, \t or \xNN.
std::string printable(std::string_view text);
// For messages: printable, in quotes, and cut if very long.
std::string quote(std::string_view text);
// One word for a POSIX shell.
std::string shell_word(std::string_view text);
std::string shell_words(std::span<const std::string> words);
// "1 task", "2 tasks".
std::string counted(size_t count, std::string_view noun);

// The candidate that `word` is most likely a slip for; empty if none is close.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
// "; did you mean X?", or nothing.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace tu
