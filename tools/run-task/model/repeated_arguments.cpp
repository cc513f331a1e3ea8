#include "model/repeated_arguments.h"

#include "model/shell_script.h"

namespace tu::run {

// Returns the first character of the code, or a whole placeholder, whose heading may have a space.
static std::string_view first_piece(std::string_view code) {
  const size_t next_brace = code.front() == '{' ? code.find_first_of("{}\n;", 1) : std::string_view::npos;
  return code.substr(0, next_brace != std::string_view::npos && code[next_brace] == '}' ? next_brace + 1 : 1);
}

// Returns the code up to the first blank or operator that is not quoted, or nothing if ShellScript cannot tell where
// that is.
static std::string_view first_word(std::string_view code) {
  ShellScript word;
  for (std::string_view rest = code; !rest.empty(); rest = code.substr(word.text().size())) {
    const bool opens_a_substitution = rest.front() == '(' && word.text().ends_with('$');
    if (word.is_at_the_top() && !opens_a_substitution && mentions(" \t\n;&|()<>", {rest.substr(0, 1)})) break;
    word.add_code(first_piece(rest));
  }
  return code.substr(0, word.is_at_the_top() ? word.text().size() : 0);
}

std::string repeat_arguments(std::string_view code, const CopiesOf& copies_of) {
  ShellScript script;
  while (!code.empty()) {
    const bool starts_a_word = !script.text().empty() && is_blank(script.text().back());
    const std::string word(starts_a_word ? first_word(code) : "");
    // In $(cat {lane}), it is the inner word that is repeated.
    const std::string substitutions = mentions(word, {"$("}) ? word.substr(0, word.rfind(')')) : "";
    const bool may_be_repeated = mentions(word, {"{"}) && copies_of(substitutions) == Strings{substitutions};
    const Strings copies = may_be_repeated ? copies_of(word) : Strings{word};
    const bool is_repeated = copies != Strings{word} && script.takes_a_list_of(word);
    script.add_code(is_repeated ? join(copies, " ") : std::string(first_piece(code)));
    code.remove_prefix(is_repeated ? word.size() : first_piece(code).size());
  }
  return script.text();
}

}  // namespace tu::run
