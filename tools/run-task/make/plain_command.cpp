// Splits a recipe into words exactly where make would run it without a shell.
#include "make/recipes.h"

namespace tu::run {

Strings plain_command(std::string_view recipe) {
  Strings words;
  bool in_word = false;
  bool quoted = false;
  for (size_t i = 0; i < recipe.size(); ++i) {
    const char c = recipe[i];
    if (!quoted && recipe.substr(i).starts_with("\\\n")) {
      ++i;
    } else if (!quoted && (c == ' ' || c == '\t')) {
      in_word = false;
    } else if (!quoted && (std::string_view("#;\"*?[]&|<>(){}$`^~!\n").find(c) != std::string_view::npos ||
                           (c == '=' && words.size() == 1 && in_word))) {
      return {};
    } else {
      if (!std::exchange(in_word, true)) words.emplace_back();
      if (c == '\'') {
        quoted = !quoted;
      } else {
        words.back() += !quoted && c == '\\' && i + 1 < recipe.size() ? recipe[++i] : c;
      }
    }
  }
  constexpr std::string_view kBuiltins =
      " . : alias bg break case cd command continue eval exec exit export fc fg for getopts hash if jobs login logout "
      "read readonly return set shift test times trap type ulimit umask unalias unset wait while ";
  const bool needs_shell = quoted || words.empty() || mentions(kBuiltins, {" " + words[0] + " "});
  return needs_shell ? Strings() : words;
}

}  // namespace tu::run
