#include "sources/groups.h"

#include <algorithm>
#include <map>

#include "model/expand.h"
#include "model/shell_script.h"
#include "text/units.h"

namespace tu::run {

std::vector<Group> group_rows(const Values& table, const std::vector<size_t>& columns) {
  std::vector<Group> groups;
  std::map<std::vector<std::string_view>, size_t> places;
  for (size_t row = 0; row < table.rows(); ++row) {
    std::vector<std::string_view> key;
    key.reserve(columns.size());
    for (const size_t column : columns) key.push_back(table.at(row, column));
    // A spreadsheet saves merged cells so, and the row may well belong to the group above it.
    if (std::ranges::all_of(key, &std::string_view::empty))
      throw data_error(table.where(row),
                       sformat("the row has no {} to be grouped by", quote(table.keys()[columns[0]])));
    const auto [place, is_new] = places.emplace(std::move(key), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(row);
  }
  return groups;
}

std::string RowRepeater::marked(std::string_view word, size_t place) const {
  return fill_text(word, [&](std::string_view braces) {
    // ${lane} is the shell's.
    const bool follows_a_dollar = braces.data() - word.data() >= 2 && *(braces.data() - 2) == '$';
    return is_of_each_row_(braces) && !follows_a_dollar ? std::optional(Strings{sformat("{{{}@{}}}", braces, place)})
                                                        : std::nullopt;
  });
}

std::optional<RowRepeater::Marked> RowRepeater::read_mark(std::string_view braces) {
  const size_t mark = braces.rfind('@');
  const auto place = mark != std::string_view::npos ? to_integer(braces.substr(mark + 1)) : std::nullopt;
  return place >= 0 ? std::optional(Marked{braces.substr(0, mark), static_cast<size_t>(*place)}) : std::nullopt;
}

Strings RowRepeater::repeat(const std::string& word) const {
  Strings copies{marked(word, 0)};
  for (size_t place = 1; place < rows_ && copies[0] != word; ++place) copies.push_back(marked(word, place));
  return copies;
}

// A word ends at a blank or an operator of the shell, but not inside a placeholder, whose heading may have a space.
static size_t end_of_word(std::string_view script, size_t start) {
  for (size_t at = start; at < script.size(); ++at) {
    const size_t next_brace = script[at] == '{' ? script.find_first_of("{}\n;", at + 1) : std::string_view::npos;
    const bool opens_a_placeholder = next_brace != std::string_view::npos && script[next_brace] == '}';
    if (opens_a_placeholder) at = next_brace;
    if (std::string_view(" \t\n;&|()<>`").find(script[at]) != std::string_view::npos) return at;
  }
  return script.size();
}

static bool is_a_quote(char c) { return c == '"' || c == '\''; }

static bool has_an_odd_quote(std::string_view word) {
  return std::ranges::count(word, '"') % 2 != 0 || std::ranges::count(word, '\'') % 2 != 0;
}

std::string RowRepeater::repeat_in_script(std::string_view script) const {
  std::string repeated;
  for (size_t start = 0; start < script.size();) {
    const size_t end = end_of_word(script, start);
    std::string_view word = script.substr(start, end - start);
    // The quote that opens or closes a string of several words is no part of one.
    if (has_an_odd_quote(word) && is_a_quote(word.front())) {
      repeated += word.front();
      word.remove_prefix(1);
    }
    if (has_an_odd_quote(word) && is_a_quote(word.back())) word.remove_suffix(1);
    const bool is_redirection = trim(repeated).ends_with('<') || trim(repeated).ends_with('>');
    // These can take only one value, so they are filled in as a name is: if all the rows agree.
    repeated += has_an_odd_quote(word) || is_redirection ? std::string(word) : join(repeat(std::string(word)), " ");
    const size_t rest = word.data() + word.size() - script.data();
    repeated += script.substr(rest, end + 1 - rest);
    start = end + 1;
  }
  return repeated;
}

CommandLine RowRepeater::repeat_in_command(const Task& task) const {
  const Strings& words = task.cmd.words;
  if (task.cmd.is_script) return {{repeat_in_script(words[0])}, true};
  const std::vector<bool> is_script = scripts_among(task.wrap + words);
  CommandLine command;
  for (size_t i = 0; i < words.size(); ++i) {
    // A program and a script are one word each.
    const bool is_single = i == 0 || is_script[task.wrap.size() + i];
    command.words = std::move(command.words) + (is_single ? Strings{words[i]} : repeat(words[i]));
  }
  return command;
}

}  // namespace tu::run
