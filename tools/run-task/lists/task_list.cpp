#include "lists/task_list.h"

#include <algorithm>
#include <set>

#include "lists/fill_task.h"
#include "lists/list_mistakes.h"
#include "lists/table.h"
#include "lists/task_text.h"
#include "model/file_numbers.h"
#include "model/shell_script.h"

namespace tu::run {
namespace {

std::string with_the_item_last(std::string_view code) {
  ShellScript script;
  script.add_code(trim(code));
  if (!script.awaits_an_argument())
    throw data_error("the item would be read as code or a comment at the script's end; write {} where it belongs");
  return script.text() + " {}";
}

}  // namespace

TaskList::TaskList(Task pattern, const ListOptions& options, std::optional<int> most_cpus)
    : pattern_(std::move(pattern)),
      requests_(options.requests),
      most_cpus_(most_cpus),
      null_ended_(options.null_ended),
      lists_(options.each.size()),
      is_batched_(options.batch.has_value()) {
  std::vector<Values> variations = parse_variations(options.vary);
  for (const Values& values : variations) combinations_ *= values.rows();
  for (const std::string& file : options.each) axes_.emplace_back(Strings{""}, file == "-" ? "stdin" : file);
  for (size_t axis = 1; axis < lists_; ++axis) read_further_list(axis, TextInput(options.each[axis]));
  if (!options.table.empty()) {
    const Strings braces = braces_in(all_text()) + options.group_by;
    axes_.push_back(
        read_table(TextInput(options.table), braces, variations, kMostListTasks / std::max<size_t>(combinations_, 1)));
    if (!options.group_by.empty()) group_table(options.group_by);
    combinations_ *= group_keys_.empty() ? axes_.back().rows() : groups_.size();
  }
  for (Values& values : variations) {
    if (column_called(values.keys()[0])) throw usage_error("--vary: there is already a key " + quote(values.keys()[0]));
    axes_.push_back(std::move(values));
  }
  settle_numbers(!options.table.empty());
  if (lists_ > 1) refuse_unnumbered_items();
  check_variables(pattern_, axes_);
  check_placeholders(pattern_, axes_, [this](std::string_view braces) { return use_in(braces).has_value(); });
  check_habits(pattern_);
  const auto is_a_value = [this](const std::string& braces) { return braces == "#" || use_in(braces); };
  name_has_values_ = std::ranges::any_of(braces_in({pattern_.name}), is_a_value);
  choose_naming_columns();
  runs_its_items_ = lists_ == 1 && pattern_.cmd.is_script && trim(pattern_.cmd.words[0]) == "{}";
  if (runs_its_items_ && is_batched_) throw usage_error("--batch does not go with a script that is only {}");
  if (has_items() && item_goes_last()) {
    Strings& words = pattern_.cmd.words;
    if (pattern_.cmd.is_script) {
      words[0] = with_the_item_last(words[0]);
    } else {
      words.emplace_back("{}");
    }
  }
  if (options.batch) batcher_.emplace(*options.batch, pattern_, std::bind_front(&TaskList::is_an_item, this));
  if (!has_items()) name_tasks_up_to(combinations_);
}

// Returns whether the text counts as an item. A blank line does not, but a name that ends in NUL may be all blanks.
bool TaskList::store_item(size_t axis, std::string_view item, uint64_t line) {
  if (null_ended_ ? item.empty() : trim(item).empty()) return false;
  axes_[axis].add_row(Strings{std::string(item)}, line);
  if (axes_[axis].rows() * combinations_ > kMostListTasks)
    throw too_many_tasks(axes_[axis].where(axes_[axis].rows() - 1));
  if (batcher_) batcher_->add(axes_[axis].rows() - 1, item, groups_);
  return true;
}

void TaskList::read_further_list(size_t axis, TextInput input) {
  while (const auto item = input.next_item(null_ended_)) store_item(axis, *item, input.where().line);
  combinations_ *= axes_[axis].rows();
}

const std::string& TaskList::empty_list() const {
  size_t axis = lists_ - 1;
  while (axis > 0 && axes_[axis].rows() > 0) --axis;
  return axes_[axis].file();
}

void TaskList::add_item(const std::string& item, uint64_t line) {
  if (store_item(0, item, line)) name_tasks_up_to(first_values() * combinations_);
}

void TaskList::end_items() {
  if (batcher_) batcher_->end(groups_);
  name_tasks_up_to(first_values() * combinations_);
}

void TaskList::read_items(TextInput& input) {
  // The items are counted before any is named, so that a list which is too long is refused quickly.
  while (const auto item = input.next_item(null_ended_)) store_item(0, *item, input.where().line);
  end_items();
}

bool TaskList::is_an_item(const std::string& braces) const {
  const auto use = use_in(braces);
  return use && use->column.axis < lists_;
}

// Decides whether {1}, {2} and so on stand for lists. Beside {} or a key, {2} is left alone, since it may belong to a
// regular expression; where it cannot, it is a mistake.
void TaskList::settle_numbers(bool has_a_table) {
  const Strings texts = all_text();
  Strings numbers = braces_in(texts);
  const bool uses_a_value =
      std::ranges::any_of(numbers, [this](const std::string& braces) { return use_in(braces).has_value(); });
  const bool lacks_its_item =
      has_items() && std::ranges::none_of(numbers, std::bind_front(&TaskList::is_an_item, this));
  std::erase_if(numbers, [&](const std::string& braces) {
    return !number_in(braces) || use_in(braces) || likeness_of_number(braces, texts) == Likeness::foreign;
  });
  const auto names_a_list = [this](const std::string& braces) { return number_in(braces) <= lists_; };
  const bool count = !uses_a_value && !has_a_table && std::ranges::any_of(numbers, names_a_list);
  if (count && is_batched_)
    throw data_error("a batch's items have no numbers; for {1} and {2}, write paste - - | run-task --table -");
  for (const std::string& braces : numbers) {
    const bool is_a_mistake =
        count ? !names_a_list(braces)
              : likeness_of_number(braces, texts) == Likeness::placeholder || (lacks_its_item && names_a_list(braces));
    if (!is_a_mistake) continue;
    if (uses_a_value)
      throw data_error(sformat("{{{}}} does not count beside {{}} or a key; use either those or numbers", braces));
    throw data_error(sformat("{{{}}} names no list; there {}", braces,
                             !has_items()  ? "is no --each, and a --vary is known by its key"
                             : lists_ == 1 ? "is one --each, and the columns of a file need --table"
                                           : sformat("are {} of --each", lists_)));
  }
  numbers_are_lists_ = count;
}

// With several lists, {} is all their items, a word each.
void TaskList::refuse_unnumbered_items() const {
  Task rest = pattern_;
  if (rest.cmd.is_script) {
    const auto words = split(rest.cmd.words[0], ' ');
    rest.cmd.words = Strings(words.begin(), words.end());
  }
  for (size_t i = 0; i < rest.cmd.words.size(); ++i) {
    const bool is_a_file = rest.cmd.is_script && i > 0 && mentions(rest.cmd.words[i - 1], {">", "<"});
    if (is_one_of(rest.cmd.words[i], {"{}", "{};"}) && !is_a_file) rest.cmd.words[i].clear();
  }
  for (const std::string& braces : braces_in(all_text_of(rest))) {
    if (!is_an_item(braces) || number_in(braces)) continue;
    throw data_error(
        sformat("with several --each, {{{0}}} does not say which item; write {{1{0}}}, {{2{0}}} and so on, and no "
                "{{}} or key beside them",
                braces));
  }
}

std::optional<TaskList::Column> TaskList::column_called(std::string_view key) const {
  for (const bool exactly : {true, false}) {
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      const Strings& keys = axes_[axis].keys();
      const auto found = std::ranges::find_if(keys, [&](const std::string& each) {
        return exactly ? each == key : axes_[axis].has_headings() && folded(each) == folded(key);
      });
      if (found != keys.end()) return Column{axis, static_cast<size_t>(found - keys.begin())};
    }
    if (key.empty() || trim(key) != key) break;
  }
  return std::nullopt;
}

std::optional<TaskList::Use> TaskList::use_in(std::string_view braces) const {
  if (const auto column = column_called(braces)) return Use{*column, {}};
  const auto placeholder = Placeholder::parse(braces);
  if (const auto number = numbers_are_lists_ ? number_in(braces) : std::nullopt;
      number && placeholder && *number <= lists_)
    return Use{{*number - 1, 0}, *placeholder};
  const auto column = placeholder ? column_called(placeholder->key) : std::nullopt;
  return column ? std::optional(Use{*column, *placeholder}) : std::nullopt;
}

Strings TaskList::all_text() const { return all_text_of(pattern_) + values_of(requests_); }

void TaskList::group_table(const Strings& keys) {
  for (const std::string& key : keys) {
    const auto column = key.empty() ? std::nullopt : column_called(key);
    if (!column) {
      throw data_error(sformat("--group-by: {} names no column; there are {}", quote(key),
                               printable(join(axes_.back().keys(), ", "))));
    }
    group_keys_.push_back(column->place);
  }
  groups_ = group_rows(axes_.back(), group_keys_);
}

bool TaskList::varies_by_row(Column column) const {
  return is_grouped(column.axis) && std::ranges::count(group_keys_, column.place) == 0;
}

// Chooses the columns whose values name a task. A name must not change with a column that the task does not use, nor
// with the order of the columns or the options. But where {} puts the name in the command or in a path, the name has
// every column, in the order given. A group is named by its keys. A task's requests and its wrapper do not count as
// uses.
void TaskList::choose_naming_columns() {
  std::set<std::pair<size_t, size_t>> used;
  Task unwrapped = pattern_;
  unwrapped.slurm_args.clear();
  unwrapped.wrap.clear();
  const Strings texts = all_text_of(unwrapped);
  for (const std::string& braces : braces_in(texts)) {
    if (const auto use = use_in(braces)) used.emplace(use->column.axis, use->column.place);
  }
  const bool uses_its_name = !has_items() && std::ranges::count(braces_in({texts.begin() + 1, texts.end()}), "") > 0;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    const bool uses_the_axis = std::ranges::count(used, axis, &std::pair<size_t, size_t>::first) > 0;
    const bool takes_all = uses_its_name || !axes_[axis].is_a_table() || !uses_the_axis;
    for (size_t place = 0; place < axes_[axis].keys().size(); ++place) {
      const bool is_used = takes_all || used.contains({axis, place});
      if (is_grouped(axis) && !is_batched_ ? !varies_by_row({axis, place}) : is_used)
        naming_columns_.push_back({axis, place});
    }
  }
  if (uses_its_name) return;
  std::ranges::stable_sort(naming_columns_, {},
                           [this](Column column) { return axes_[column.axis].keys()[column.place]; });
}

bool TaskList::item_goes_last() const {
  const auto is_the_item = std::bind_front(&TaskList::is_an_item, this);
  const auto stands_for_it = [&](const std::string& braces) {
    return is_the_item(braces) || braces == "#" || (pattern_.declares_files() && stands_for_files(braces));
  };
  const Strings surroundings = Strings{pattern_.stdin_path, pattern_.cwd} + values_of(pattern_.env);
  return std::ranges::none_of(braces_in(pattern_.cmd.words), stands_for_it) &&
         std::ranges::none_of(braces_in(surroundings), is_the_item);
}

// Returns the task's row in each axis. For a grouped table, that is the number of its group.
std::vector<size_t> TaskList::rows_of(Node number) const {
  std::vector<size_t> rows(axes_.size());
  size_t rest = number;
  for (size_t axis = axes_.size() - 1; axis > 0; --axis) {
    const size_t count = is_grouped(axis) ? groups_.size() : axes_[axis].rows();
    rows[axis] = rest % count;
    rest /= count;
  }
  rows[0] = rest;
  return rows;
}

// Returns the task's value in the column, or nothing if the rows of its group disagree.
std::optional<std::string_view> TaskList::cell(Column column, const std::vector<size_t>& rows) const {
  const Values& values = axes_[column.axis];
  if (!is_grouped(column.axis)) return values.at(rows[column.axis], column.place);
  const Group& group = groups_[rows[column.axis]];
  const std::string_view first = values.at(group.front(), column.place);
  const auto agrees = [&](size_t row) { return values.at(row, column.place) == first; };
  return !varies_by_row(column) || std::ranges::all_of(group, agrees) ? std::optional(first) : std::nullopt;
}

std::optional<std::string> TaskList::value_of(std::string_view braces, const std::vector<size_t>& rows) const {
  if (const auto use = use_in(braces)) {
    if (const auto value = cell(use->column, rows)) return use->placeholder.of(*value);
    if (is_batched_) {
      throw data_error(
          sformat("{{{}}} stands where there is room for only one item of the batch; {{#}} is the batch's number",
                  printable(braces)));
    }
    throw data_error(
        sformat("the rows of this group differ in {{{}}}, which stands where there is room for only one "
                "value; to be repeated, it must be in an argument or a declared file",
                printable(braces)));
  }
  const auto marked = groups_.empty() ? std::nullopt : RowRepeater::read_mark(braces);
  const auto use = marked ? use_in(marked->braces) : std::nullopt;
  if (!use || !varies_by_row(use->column)) return std::nullopt;
  const Group& group = groups_[rows[use->column.axis]];
  if (marked->place >= group.size()) return std::nullopt;
  return use->placeholder.of(axes_[use->column.axis].at(group[marked->place], use->column.place));
}

Lookup TaskList::lookup_for(Node number, const std::vector<size_t>& rows) const {
  return [this, number, &rows](std::string_view braces) -> std::optional<Strings> {
    if (auto first = value_of(braces, rows)) {
      Strings values{std::move(*first)};
      for (size_t axis = 1; braces.empty() && axis < lists_; ++axis) values.emplace_back(axes_[axis].at(rows[axis], 0));
      for (const std::string& value : values) {
        if (pattern_.declares_files() && has_late_placeholder(value))
          throw data_error(quote(value) + " would be read as a placeholder");
      }
      return values;
    }
    if (braces == "#") return Strings{std::to_string(number + 1)};
    if (braces.empty() && number < size()) return Strings{std::string(names_[number])};
    return std::nullopt;
  };
}

std::string TaskList::name_of(Node number) const {
  const std::vector<size_t> rows = rows_of(number);
  if (name_has_values_) return fill_text(pattern_.name, lookup_for(number, rows));
  Strings parts;
  for (const auto [axis, place] : naming_columns_) {
    if (is_batched_ && axis == 0) {
      const Group& batch = groups_[rows[0]];
      parts.push_back(
          sformat("{}{}", axes_[0].at(batch.front(), 0), batch.size() > 1 ? sformat("+{}", batch.size() - 1) : ""));
      continue;
    }
    const std::string& key = axes_[axis].keys()[place];
    parts.emplace_back(key.empty() ? "" : key + "=").append(cell({axis, place}, rows).value_or(""));
  }
  const std::string values = join(parts, ",");
  if (mentions(pattern_.name, {"{}"})) return replace_all(pattern_.name, "{}", values);
  return pattern_.name.empty() ? values : pattern_.name + "-" + values;
}

// The second task of a name is NAME#2.
void TaskList::name_tasks_up_to(size_t count) {
  while (size() < count) {
    const Node number = size();
    const std::string name = name_of(number);
    const Node first = names_.intern(name.empty() ? "#1" : name);
    while (size() == number) names_.intern(sformat("{}#{}", name, ++uses_of_name_[first]));
    uses_of_name_.push_back(1);
  }
}

Task TaskList::task(Node number) const {
  const std::vector<size_t> rows = rows_of(number);
  Task task = pattern_;
  task.name = names_[number];
  if (runs_its_items_) task.cmd.words[0] = ":";
  std::optional<RowRepeater> repeater;
  if (!groups_.empty()) {
    repeater.emplace(groups_[rows[is_batched_ ? 0 : lists_]].size(), [this](std::string_view braces) {
      const auto use = use_in(braces);
      return use && varies_by_row(use->column);
    });
  }
  try {
    fill_task(task, requests_, most_cpus_, lookup_for(number, rows), repeater ? &*repeater : nullptr);
  } catch (const Error& error) {
    const Location where = axes_[0].where(is_grouped(0) ? groups_[rows[0]].front() : rows[0]);
    throw where.file.empty() ? error : error.at(where.text());
  }
  if (runs_its_items_) task.cmd.words[0] = axes_[0].at(rows[0], 0);
  for (size_t axis = lists_; axis < axes_.size(); ++axis) {
    const Values& values = axes_[axis];
    // A column's number means something else in each table, so it is no name for a numeric or a category.
    if (values.is_numbered()) continue;
    for (size_t place = 0; place < values.keys().size(); ++place) {
      const auto value = cell({axis, place}, rows);
      if (!value) continue;
      if (values.is_numeric(place)) {
        entry(task.numerics, values.keys()[place]) = parse_number(*value);
      } else {
        entry(task.categories, values.keys()[place]) = *value;
      }
    }
  }
  return task;
}

}  // namespace tu::run
