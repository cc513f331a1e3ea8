#include "lists/list_mistakes.h"

#include <algorithm>
#include <array>

#include "cli/program.h"
#include "lists/placeholder.h"
#include "lists/task_text.h"
#include "model/file_numbers.h"
#include "sys/environment.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

bool is_filled_at_the_start(std::string_view key) { return is_one_of(key, {"inputs", "outputs", "cpus"}); }

bool looks_like_a_key(std::string_view text) {
  const auto is_word_character = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == ' '; };
  return !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, is_word_character);
}

// Returns where the command first names a program whose language has braces of its own, or npos.
size_t place_of_awk_or_jq(std::string_view command) {
  for (size_t start = 0, end = 0; start < command.size(); start = end + 1) {
    end = std::min(command.find_first_of(" \t\n;&|()`'\"=", start), command.size());
    const std::string_view program = base_name(command.substr(start, end - start));
    if (is_one_of(program, {"awk", "gawk", "mawk", "nawk", "bioawk", "goawk", "jq", "gojq"})) return start;
  }
  return std::string_view::npos;
}

bool starts_with_variable(std::string_view text, std::string_view name) {
  text.remove_prefix(std::min(text.find_first_not_of(" \"'"), text.size()));
  return text.starts_with(sformat("${}", name)) || text.starts_with(sformat("${{{}", name));
}

// Whether the text reads the variable, and never could set it, as name=1, `for name in` and `read name` do.
bool only_reads_variable(std::string_view text, std::string_view name) {
  bool is_read = false;
  for (size_t start = text.find(name); start != std::string_view::npos; start = text.find(name, start + 1)) {
    const std::string_view before = text.substr(0, start);
    const std::string_view after = text.substr(start + name.size());
    if ((!before.empty() && is_name_character(before.back())) || (!after.empty() && is_name_character(after[0])))
      continue;
    const bool follows_a_dollar = before.ends_with('$') || before.ends_with("${");
    is_read = is_read || (follows_a_dollar && !before.ends_with("\\$"));
    const std::string command = sformat(" {}", before.substr(before.find_last_of(";&|(\n") + 1));
    const auto ends_with = [&command](std::string_view word) { return command.ends_with(word); };
    // In lr=$lr and --lr=1, the name is another program's setting.
    const bool is_assigned = trim(after).starts_with('=') && !ends_with("-") && !ends_with(".") &&
                             !starts_with_variable(trim(after).substr(1), name);
    const bool is_named =
        std::ranges::any_of(std::array{" for ", " --arg ", " --argjson ", " -v ", " my $", " as $"}, ends_with);
    if (is_assigned || is_named || (!follows_a_dollar && mentions(command, {" read "}))) return false;
  }
  return is_read;
}

}  // namespace

std::optional<size_t> number_in(std::string_view braces) {
  const std::string_view key = Placeholder::parse(braces).value_or(Placeholder()).key;
  const auto number = !key.starts_with('0') && std::ranges::all_of(key, is_digit) ? to_integer(key) : std::nullopt;
  return number ? std::optional(static_cast<size_t>(*number)) : std::nullopt;
}

Likeness likeness_of_number(const std::string& braces, const Strings& texts) {
  const std::string text = " " + join(texts, " ");
  if (mentions(text, {"{0}"})) return Likeness::foreign;
  if (!is_digit(braces.back())) return Likeness::placeholder;
  Likeness most = Likeness::foreign;
  const std::string whole = "{" + braces + "}";
  for (size_t place = text.find(whole); place != std::string::npos; place = text.find(whole, place + 1)) {
    const char before = text[place - 1];
    if (mentions("])$\\", {{&before, 1}}) || (place > 1 && text[place - 2] == '\\' && is_letter(before))) continue;
    const bool can_be_repeated = is_letter(before) || is_digit(before) || (before == '.' && braces != "1");
    most = std::max(most, can_be_repeated ? Likeness::either : Likeness::placeholder);
  }
  return most;
}

void check_variables(const Task& pattern, const std::vector<Values>& axes) {
  const std::string command = join(pattern.cmd.words, " ");
  if (!mentions(command, {"$"})) return;
  for (const Values& values : axes) {
    for (const std::string& key : values.is_numbered() ? Strings() : values.keys()) {
      // A sheet has columns that the task may know nothing of.
      const bool is_inherited = values.is_a_table() && env(key.c_str());
      if (key.empty() || is_inherited || lookup(pattern.env, key) != nullptr || !only_reads_variable(command, key))
        continue;
      throw data_error(sformat(
          "the command has ${0}, and the list sets no variable; write {{{0}}}, or add --env '{0}={{{0}}}'", key));
    }
  }
}

void check_placeholders(const Task& pattern, const std::vector<Values>& axes,
                        const std::function<bool(std::string_view braces)>& names_a_key) {
  std::vector<std::string_view> keys;
  for (const Values& values : axes) keys.insert(keys.end(), values.keys().begin(), values.keys().end());
  std::erase(keys, "");
  const bool has_items = axes[0].keys()[0].empty();
  const Strings all = braces_in(all_text_of(pattern));
  if (has_items && std::ranges::count(all, "%") > 0) {
    throw usage_error("there is no {%} for the slot; --gpus and --cpus give each task its own");
  }
  const Strings outside_command = braces_in(paths_of(pattern) + Strings{pattern.name});
  const bool has_table = std::ranges::any_of(axes, &Values::is_a_table);
  const std::string command = join(pattern.cmd.words, " ");
  const size_t filter = place_of_awk_or_jq(command);
  const bool has_filter = filter != std::string::npos;
  for (const std::string& braces : pattern.declares_files() || has_filter ? Strings() : braces_in(pattern.cmd.words)) {
    if (!stands_for_files(braces) || names_a_key(braces) || mentions(command, {"run-task"})) continue;
    throw data_error(sformat("{{{}}} stands for the files of --input or --output, and the task declares none", braces));
  }
  for (const std::string& braces : has_filter || mentions(command, {"parallel", "run-task"}) ? outside_command : all) {
    const bool is_perl = braces.size() > 1 && braces.starts_with('=') && braces.ends_with('=');
    if (is_perl || is_one_of(braces, {"..", "...", "/..", "/...", "+.", "+..", "+/", "##", "-1"}))
      throw data_error(sformat("there is no {{{}}}; {{%.tar.gz}} drops a suffix, and a -c script can work out the rest",
                               printable(braces)));
    if (!has_items && is_one_of(braces, {".", "/", "//", "/."}))
      throw data_error(sformat("{{{0}}} is a part of an item of --each; write {{KEY{0}}} for a key's", braces));
  }
  for (const std::string& braces : keys.empty() ? Strings() : all) {
    const std::string_view key = Placeholder::parse(braces).value_or(Placeholder()).key;
    const bool is_outside = std::ranges::count(outside_command, braces) > 0;
    if (names_a_key(braces) || !looks_like_a_key(key) || is_filled_at_the_start(key)) continue;
    if (has_filter && !is_outside && is_one_of(split(key, ' ').front(), {"print", "next", "exit"})) continue;
    const std::string problem =
        sformat("{{{}}} names no {}; there {} {}", printable(braces), has_table ? "column" : "key",
                keys.size() == 1 ? "is" : "are", printable(join(keys, ", ")));
    const std::string_view meant = nearest(folded(key), keys);
    const bool is_a_slip = meant == folded(key) || (key.size() >= 3 && meant.size() >= 4);
    const bool may_be_code = std::ranges::any_of(pattern.cmd.words, [&](const std::string& word) {
      return mentions(word, {"{" + braces + "}"}) && mentions(word, {"("});
    });
    const bool follows_filter = !is_outside && command.find("{" + braces + "}") > filter;
    const bool is_a_mistake = is_outside || is_a_slip || (has_table && !may_be_code && !has_filter);
    if (is_a_mistake && !follows_filter) throw data_error(problem);
    if (follows_filter ? is_a_slip : has_table) cli::warn(problem + "; it is left as it is");
  }
}

void check_habits(const Task& pattern) {
  const CommandLine& command = pattern.cmd;
  const bool is_one_phrase = command.words.size() == 1 && mentions(command.words[0], {" "});
  if (!command.is_script && is_one_phrase && !path_exists(command.words[0]))
    throw usage_error(quote(command.words[0]) + " is one word, and no program; -c makes it a script");
}

}  // namespace tu::run
