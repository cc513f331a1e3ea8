#include "lists/groups.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <memory>

#include "model/expand.h"
#include "model/repeated_arguments.h"
#include "model/shell_script.h"
#include "text/units.h"

namespace tu::run {

// Returns the cell without the differences that a slip can make: letter case, Unicode's forms of a letter, and closing
// punctuation.
static std::string bare_spelling(std::string_view cell) {
  const std::string text(cell.substr(0, cell.find_last_not_of(".,;:") + 1));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), &std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : lower_case(text);
}

std::vector<Group> group_rows(const Values& table, const std::vector<size_t>& columns) {
  std::vector<Group> groups;
  std::map<std::vector<std::string_view>, size_t> places;
  std::map<std::string, size_t> spellings;  // from a bare spelling to its first row
  for (size_t row = 0; row < table.rows(); ++row) {
    std::vector<std::string_view> key;
    key.reserve(columns.size());
    for (const size_t column : columns) key.push_back(table.at(row, column));
    // A spreadsheet saves merged cells as empty ones, so the row may well belong to the group above it.
    if (std::ranges::all_of(key, &std::string_view::empty))
      throw data_error(table.where(row),
                       sformat("the row has no {} to be grouped by", quote(table.keys()[columns[0]])));
    const auto [place, is_new] = places.emplace(key, groups.size());
    std::string spelling;
    for (const std::string_view cell : is_new ? key : decltype(key)()) spelling += bare_spelling(cell) + '\n';
    const size_t first = is_new ? spellings.emplace(spelling, row).first->second : row;
    if (first != row) {
      throw data_error(table.where(row),
                       sformat("{} differs from the group of line {} only in letter case, a letter's form or a "
                               "closing mark; spell them alike, or tell them apart in another way",
                               quote(join(Strings(key.begin(), key.end()), ",")), table.where(first).line));
    }
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(row);
  }
  return groups;
}

std::string RowRepeater::marked(std::string_view word, size_t place) const {
  return fill_text(word, [&](std::string_view braces) {
    // ${lane} is the shell's.
    const bool follows_a_dollar = braces.data() - word.data() >= 2 && *(braces.data() - 2) == '$';
    return varies_by_row_(braces) && !follows_a_dollar ? std::optional(Strings{sformat("{{{}@{}}}", braces, place)})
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

// A placeholder that cannot be repeated is filled in only if all the group's rows agree in it.
CommandLine RowRepeater::repeat_in_command(const Task& task) const {
  const Strings& words = task.cmd.words;
  if (task.cmd.is_script)
    return {{repeat_arguments(words[0], [this](const std::string& word) { return repeat(word); })}, true};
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
