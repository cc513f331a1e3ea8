// Finds the words of a text that spaces, tabs and newlines separate, 64 bytes at a time.
#pragma once

#include <string_view>
#include <vector>

namespace tu::tsort {

// How many bytes after the text must be readable, and spaces.
constexpr size_t kTokenPadding = 64;

void find_tokens(std::string_view text, std::vector<std::string_view>& tokens);

}  // namespace tu::tsort
