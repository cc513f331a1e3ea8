#include "views/differences.h"

#include <algorithm>
#include <map>
#include <set>

namespace tu::profile {
namespace {

// An option with its value, or an operand.
struct Argument {
  std::string text;
  size_t operand = 0;  // its number among the operands, from 1; 0 for an option
};

std::vector<Argument> arguments_of(const CommandLine& command) {
  std::vector<Argument> arguments;
  size_t operands = 0;
  bool awaits_a_value = false;
  std::string text = join(command.words, " ");
  std::ranges::replace_if(text, is_blank, ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    const bool is_option = word.starts_with('-') && !to_number(word);
    if (awaits_a_value && !is_option) {
      arguments.back().text.append(" ").append(word);
    } else {
      arguments.push_back({std::string(word), is_option ? 0 : ++operands});
    }
    awaits_a_value = is_option && word.find('=') == std::string_view::npos;
  }
  return arguments;
}

// A name such as lr=1e-3 has a number as it was typed, which is how the command has it.
StringMap values_of(const TaskRow& row) {
  StringMap values = row.categories;
  for (const auto& [key, number] : row.numerics) {
    if (key != "input_bytes") values.emplace_back(key, sformat("{}", number));
  }
  for (const std::string_view part : split(row.name, ',')) {
    const std::string_view key = part.substr(0, part.find('='));
    if (key != part && lookup(values, key) != nullptr) entry(values, key) = part.substr(key.size() + 1);
  }
  return values;
}

void keep_shared(std::optional<StringMap>& shared, const StringMap& values) {
  if (!shared) shared = values;
  std::erase_if(*shared, [&values](const auto& value) { return std::ranges::count(values, value) == 0; });
}

// Replaces `value` by a star, wherever it is no part of a longer word or number.
void mask(std::string& text, const std::string& value) {
  const auto join_up = [](char a, char b) { return (is_digit(a) && is_digit(b)) || (is_letter(a) && is_letter(b)); };
  for (size_t at = text.find(value); at != std::string::npos && !value.empty(); at = text.find(value, at + 1)) {
    if ((at == 0 || !join_up(text[at - 1], value.front())) && !join_up(value.back(), text[at + value.size()]))
      text.replace(at, value.size(), "*");
  }
}

// Tells a swept value in an argument, as in --out a/0.1, from a fixed one that happens to be the same.
// A value is swept if all the rows with that argument have it, and not all the rows of their kind do.
class SweptValues {
 public:
  void add(const TaskRow& row) {
    const StringMap values = values_of(row);
    keep_shared(by_kind_[row.kind], values);
    for (const Argument& argument : arguments_of(row.cmd)) keep_shared(by_argument_[{row.kind, argument.text}], values);
  }

  std::string masked(const TaskRow& row, const Argument& argument) const {
    const StringMap fixed = by_kind_.at(row.kind).value_or(StringMap());
    StringMap values = by_argument_.at({row.kind, argument.text}).value_or(StringMap());
    std::ranges::stable_sort(values, std::greater<>(), [](const auto& value) { return value.second.size(); });
    std::string text = argument.text;
    for (const auto& [key, value] : values) {
      if (lookup(fixed, key) == nullptr) mask(text, value);
    }
    return text;
  }

 private:
  std::map<std::string, std::optional<StringMap>> by_kind_;
  std::map<std::pair<std::string, std::string>, std::optional<StringMap>> by_argument_;
};

// For each row, the arguments that some of the others lack.
std::vector<std::vector<Argument>> unshared_arguments(std::span<const TaskRow> rows) {
  using Occurrence = std::pair<std::string, size_t>;  // the text, and how often it has come before in its command
  std::map<Occurrence, size_t> rows_with;
  std::vector<std::vector<Argument>> arguments;
  for (const TaskRow& row : rows) {
    std::map<std::string, size_t> seen;
    for (const Argument& each : arguments.emplace_back(arguments_of(row.cmd)))
      ++rows_with[{each.text, seen[each.text]++}];
  }
  for (std::vector<Argument>& own : arguments) {
    std::map<std::string, size_t> seen;
    for (Argument& each : std::exchange(own, {})) {
      if (rows_with[{each.text, seen[each.text]++}] < rows.size()) own.push_back(std::move(each));
    }
  }
  return arguments;
}

// A record keeps only hashes of variables and of --env, so where only those differ, the run has to stand for them.
void label_look_alikes(std::span<const TaskRow> rows, std::map<std::string, std::string>& labels_by_run) {
  std::map<std::pair<std::string, StringMap>, std::vector<const TaskRow*>> by_look;
  for (const TaskRow& row : rows) by_look[{row.differs, values_of(row)}].push_back(&row);
  for (const auto& [look, alike] : by_look) {
    if (alike.size() < 2) continue;
    std::map<std::string, size_t> rows_with;
    for (const TaskRow* row : alike) {
      for (const std::string& variable : row->variables) ++rows_with[variable];
    }
    std::set<std::string> names;
    for (const auto& [variable, count] : rows_with) {
      if (count < alike.size()) names.insert('$' + variable.substr(0, variable.find('=')));
    }
    for (const TaskRow* row : alike)
      labels_by_run[row->run] =
          sformat("{} of run {}", names.empty() ? "settings" : join(names, " "), row->run.substr(0, 8));
  }
}

void append_word(std::string& text, std::string_view word) { text.append(text.empty() ? "" : " ").append(word); }

}  // namespace

void note_differences(std::span<TaskRow> rows, std::span<const Namesakes> namesakes) {
  std::set<std::string> kinds;
  std::vector<bool> has_namesakes(rows.size());
  for (const auto& [first, count] : namesakes) {
    for (size_t i = first; i < first + count; ++i) {
      kinds.insert(rows[i].kind);
      has_namesakes[i] = true;
    }
  }
  SweptValues swept;
  for (const TaskRow& row : rows) {
    if (kinds.contains(row.kind)) swept.add(row);
  }

  std::set<std::tuple<std::string, size_t, std::string>> telling;  // a kind, an operand's number, and a masked argument
  std::map<std::string, std::string> labels_by_run;
  for (const auto& [first, count] : namesakes) {
    const std::span<TaskRow> ways = rows.subspan(first, count);
    const auto unshared = unshared_arguments(ways);
    for (size_t i = 0; i < count; ++i) {
      for (const Argument& argument : unshared[i]) {
        const std::string text = swept.masked(ways[i], argument);
        append_word(ways[i].differs, text);
        telling.emplace(ways[i].kind, argument.operand, text);
      }
    }
    label_look_alikes(ways, labels_by_run);
  }

  for (size_t i = 0; i < rows.size(); ++i) {
    TaskRow& row = rows[i];
    if (!kinds.contains(row.kind)) continue;
    for (const Argument& argument : has_namesakes[i] ? std::vector<Argument>() : arguments_of(row.cmd)) {
      const std::string text = swept.masked(row, argument);
      if (telling.contains({row.kind, argument.operand, text})) append_word(row.differs, text);
    }
    if (const auto label = labels_by_run.find(row.run); label != labels_by_run.end())
      append_word(row.differs, label->second);
  }
}

}  // namespace tu::profile
