#include "model/file_numbers.h"

#include <algorithm>

#include "model/expand.h"
#include "text/units.h"

namespace tu::run {

static std::optional<size_t> number_in(std::string_view text) {
  const auto number = std::ranges::all_of(text, is_digit) ? to_integer(text) : std::nullopt;
  return number ? std::optional(static_cast<size_t>(*number)) : std::nullopt;
}

static bool may_have_numbers(const std::string& word) { return mentions(word, {"{inputs.", "{outputs."}); }

std::optional<FileNumbers> FileNumbers::parse(std::string_view key) {
  if (!key.starts_with("inputs.") && !key.starts_with("outputs.")) return std::nullopt;
  const auto ends = split(key.substr(key.find('.') + 1), '-');
  if (ends.empty() || ends.size() > 2) return std::nullopt;
  const auto first = number_in(ends.front());
  const auto last = number_in(ends.back());
  return first && last ? std::optional(FileNumbers{key.starts_with("inputs"), *first, *last}) : std::nullopt;
}

std::string FileNumbers::text() const {
  return sformat("{{{}.{}{}}}", are_inputs ? "inputs" : "outputs", first, first == last ? "" : sformat("-{}", last));
}

void FileNumbers::check_against(const Task& task) const {
  const size_t count = are_inputs ? task.inputs.size() : task.declared_outputs().size();
  if (first >= 1 && first <= last + 1 && last <= count) return;
  throw data_error(sformat("there is no {}: the task declares {}, and they count from 1", text(),
                           counted(count, are_inputs ? "input" : "output")));
}

void renumber_files(CommandLine& command, const std::function<FileNumbers(FileNumbers)>& renumber) {
  const Lookup lookup = [&renumber](std::string_view key) {
    const auto numbers = FileNumbers::parse(key);
    return numbers ? std::optional(Strings{renumber(*numbers).text()}) : std::nullopt;
  };
  for (std::string& word : command.words) {
    if (may_have_numbers(word)) word = fill_text(word, lookup);
  }
}

void check_file_numbers(const Task& task, const Task& defaults) {
  if (!task.declares_files() || std::ranges::none_of(task.cmd.words, may_have_numbers)) return;
  CommandLine command = task.cmd;
  renumber_files(command, [&](FileNumbers numbers) {
    if (numbers.are_inputs ? !defaults.inputs.empty() : defaults.declares_outputs()) {
      throw data_error(sformat("{} would count the files that --graph's options add; give those to the task itself",
                               numbers.text()));
    }
    numbers.check_against(task);
    return numbers;
  });
}

}  // namespace tu::run
