#include "views/differences.h"

#include <algorithm>
#include <map>
#include <set>

#include "history/grouped.h"
#include "io/text_input.h"

namespace tu::profile {
namespace {

// An argument is an option with its value, or an operand.
struct Argument {
  std::string slot;
  std::string text;
  auto operator<=>(const Argument&) const = default;
};
using Arguments = std::vector<Argument>;

Arguments arguments_of(const CommandLine& command) {
  Arguments arguments;
  std::map<std::string_view, size_t> counts;  // by option; operands count under the empty string
  bool awaits_a_value = false;
  const std::string text = join(command.words, " ");
  for (const std::string_view word : words_of(text)) {
    const bool is_option = word.starts_with('-') && !to_number(word);
    if (awaits_a_value && !is_option) {
      arguments.back().text.append(" ").append(word);
    } else {
      const std::string_view option = is_option ? word.substr(0, word.find('=')) : "";
      arguments.push_back({sformat("{} {}", option, ++counts[option]), std::string(word)});
    }
    awaits_a_value = is_option && word.find('=') == std::string_view::npos;
  }
  return arguments;
}

// A name such as lr=1e-3 has a number as it was typed, which is how the command has it.
StringMap parameters_of(const TaskRow& row) {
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

struct Trial {
  TaskRow* row;
  size_t task;   // the same for all the variants of one task
  size_t round;  // how many variants of its task come before it in its own run
  Arguments arguments = arguments_of(row->cmd);
  StringMap parameters = parameters_of(*row);
};
using Trials = std::vector<const Trial*>;

// Separates the arguments that only some of the trials have from those that all have.
struct ArgumentComparison {
  std::set<Argument> unshared;
  std::set<Argument> shared;

  explicit ArgumentComparison(const Trials& trials) {
    std::map<Argument, size_t> counts;
    for (const Trial* trial : trials) {
      for (const Argument& argument : trial->arguments) ++counts[argument];
    }
    for (const auto& [argument, count] : counts) (count == trials.size() ? shared : unshared).insert(argument);
  }
};

// The value must not be part of a longer number: a seed of 1 is not in `--epochs 10`.
bool holds_value(const std::string& text, const std::string& value) {
  for (size_t at = text.find(value); at != std::string::npos; at = text.find(value, at + 1)) {
    if ((at == 0 || !is_digit(text[at - 1])) && !is_digit(text[at + value.size()])) return true;
  }
  return false;
}

// Returns the slots that always hold the value of one parameter, and have held more than one value.
std::set<std::string> slots_that_follow_a_parameter(const Trials& trials) {
  std::map<std::string, Map<std::pair<std::string, bool>>> candidates;  // with the first value, and whether it varied
  for (const Trial* trial : trials) {
    for (const Argument& argument : trial->arguments) {
      const auto [slot, is_new] = candidates.try_emplace(argument.slot);
      for (const auto& [key, value] : is_new ? trial->parameters : StringMap())
        slot->second.push_back({key, {value, false}});
      std::erase_if(slot->second, [&](const auto& candidate) {
        const std::string* value = lookup(trial->parameters, candidate.first);
        return value == nullptr || !holds_value(argument.text, *value);
      });
      for (auto& [key, seen] : slot->second) seen.second = seen.second || seen.first != *lookup(trial->parameters, key);
    }
  }
  std::set<std::string> slots;
  for (const auto& [slot, keys] : candidates) {
    if (std::ranges::any_of(keys, [](const auto& candidate) { return candidate.second.second; })) slots.insert(slot);
  }
  return slots;
}

// Returns the groups of a task's variants that would look the same in a table.
std::vector<Trials> indistinguishable_groups(const Trials& trials) {
  auto groups = grouped(
      trials, [](const Trial* trial) { return std::tuple(trial->task, trial->parameters, trial->row->differs); });
  std::erase_if(groups, [](const Trials& group) { return group.size() < 2; });
  return groups;
}

void append_word(std::string& text, std::string_view word) { text.append(text.empty() ? "" : " ").append(word); }

void note_fixed_arguments(const Trials& trials, const std::vector<Trials>& runs) {
  std::set<std::string> swept = slots_that_follow_a_parameter(trials);
  std::set<Argument> fixed;
  for (const Trials& run : runs) {
    if (run.size() < 2) continue;
    ArgumentComparison comparison(run);
    for (const Argument& argument : comparison.unshared) swept.insert(argument.slot);
    fixed.merge(comparison.shared);
  }
  for (const Trials& alike : indistinguishable_groups(trials)) fixed.merge(ArgumentComparison(alike).unshared);
  const ArgumentComparison all(trials);
  for (const Trial* trial : trials) {
    for (const Argument& argument : trial->arguments) {
      if (fixed.contains(argument) && !swept.contains(argument.slot) && !all.shared.contains(argument))
        append_word(trial->row->differs, argument.text);
    }
  }
}

// A record has only hashes of its variables, so this gives the names of what differs and not the values.
std::set<std::string> names_of_what_differs(const std::vector<Trials>& groups) {
  std::set<std::string> names;
  for (const Trials& alike : groups) {
    for (const Argument& argument : ArgumentComparison(alike).unshared)
      names.insert(argument.slot.starts_with(' ') ? "arguments" : argument.slot.substr(0, argument.slot.find(' ')));
    std::map<std::string_view, size_t> counts;
    for (const Trial* trial : alike) {
      for (const std::string& variable : trial->row->variables) ++counts[variable];
    }
    for (const auto& [variable, count] : counts) {
      if (count < alike.size()) names.insert(sformat("${}", variable.substr(0, variable.find('='))));
    }
  }
  return names;
}

// A run continues the sweep before it, as a resumed run does, unless it repeats one of that sweep's trials.
void number_the_sweeps(const Trials& trials, const std::vector<Trials>& runs) {
  const std::vector<Trials> groups = indistinguishable_groups(trials);
  if (groups.empty()) return;
  const std::set<std::string> names = names_of_what_differs(groups);
  const std::string what = names.empty() ? "--env or redirections" : join(names, " ");
  std::map<const Trial*, const Trials*> group_of;
  for (const Trials& alike : groups) {
    for (const Trial* trial : alike) group_of[trial] = &alike;
  }
  size_t number = 1;
  std::set<const Trials*> in_this_sweep;
  for (const Trials& run : runs) {
    std::set<const Trials*> in_this_run;
    for (const Trial* trial : run) {
      if (group_of.contains(trial)) in_this_run.insert(group_of.at(trial));
    }
    if (std::ranges::any_of(in_this_run, [&](const Trials* alike) { return in_this_sweep.contains(alike); })) {
      ++number;
      in_this_sweep.clear();
    }
    in_this_sweep.merge(in_this_run);
    for (const Trial* trial : run) append_word(trial->row->differs, sformat("sweep {} ({})", number, what));
  }
}

}  // namespace

void note_differences(std::span<TaskRow> rows, std::span<const Variants> variants) {
  // Where one task's variants have several kinds, as after a change of program, they are compared under the first kind.
  std::map<std::string, std::string> kinds;
  std::unordered_map<size_t, std::pair<size_t, size_t>> tasks_and_rounds;  // by row
  for (const auto& [first, count] : variants) {
    std::map<std::string_view, size_t> rounds;
    for (size_t i = first; i < first + count; ++i) {
      kinds.emplace(rows[i].kind, kinds.emplace(rows[first].kind, rows[first].kind).first->second);
      tasks_and_rounds[i] = {first, rounds[rows[i].run]++};
    }
  }
  for (const TaskRow& row : rows) {
    if (!row.results.empty()) kinds.emplace(row.kind, row.kind);
  }
  std::vector<Trial> trials;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!kinds.contains(rows[i].kind)) continue;
    const auto [task, round] = tasks_and_rounds.contains(i) ? tasks_and_rounds[i] : std::pair(i, size_t{0});
    trials.push_back({&rows[i], task, round});
  }
  Trials by_start;
  for (const Trial& trial : trials) by_start.push_back(&trial);
  std::ranges::stable_sort(by_start, {}, [](const Trial* trial) { return trial->row->start.value_or(Micros::max()); });
  for (const Trials& of_a_kind :
       grouped(by_start, [&kinds](const Trial* trial) { return kinds.at(trial->row->kind); })) {
    const auto runs = grouped(of_a_kind, [](const Trial* trial) { return std::pair(trial->row->run, trial->round); });
    if (runs.size() < 2) continue;
    note_fixed_arguments(of_a_kind, runs);
    number_the_sweeps(of_a_kind, runs);
  }
}

}  // namespace tu::profile
