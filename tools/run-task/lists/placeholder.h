// What stands between braces in a list: a key, which is empty for --each, and what to take of its value. Pure.
#pragma once

#include <optional>

#include "text/text.h"

namespace tu::run {

struct Placeholder {
  enum class Part { whole, base, directory };

  std::string_view key;
  Part part = Part::whole;
  bool drops_extension = false;
  std::optional<std::string_view> dropped_suffix;  // a shell pattern

  // Reads KEY, then perhaps / or //, then perhaps . or %SUFFIX. Returns nothing for any other text.
  static std::optional<Placeholder> parse(std::string_view text);
  std::string of(std::string_view value) const;
};

}  // namespace tu::run
