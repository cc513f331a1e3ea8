#include "sources/task_list.h"

#include <algorithm>
#include <set>

#include "model/file_numbers.h"
#include "model/shell_script.h"
#include "sources/fill_task.h"
#include "sources/list_mistakes.h"
#include "sources/table.h"
#include "sources/task_text.h"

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
      null_ended_(options.null_ended) {
  std::vector<Values> variations = parse_variations(options.vary);
  for (const Values& values : variations) combinations_ *= values.rows();
  if (!options.each.empty()) axes_.emplace_back(Strings{""}, options.each == "-" ? "stdin" : options.each);
  if (!options.table.empty()) {
    const Strings braces = braces_in(all_text()) + options.group_by;
    axes_.push_back(read_table(TextInput(options.table), braces, variations, kMostListTasks / combinations_));
    if (!options.group_by.empty()) group_table(options.group_by);
    combinations_ *= group_keys_.empty() ? axes_.back().rows() : groups_.size();
  }
  for (Values& values : variations) {
    if (column_called(values.keys()[0])) throw usage_error("--vary: there is already a key " + quote(values.keys()[0]));
    axes_.push_back(std::move(values));
  }
  check_placeholders(pattern_, axes_, [this](std::string_view braces) { return use_in(braces).has_value(); });
  check_habits(pattern_);
  const auto is_a_value = [this](const std::string& braces) { return braces == "#" || use_in(braces); };
  name_has_values_ = std::ranges::any_of(braces_in({pattern_.name}), is_a_value);
  choose_naming_columns();
  if (has_items() && item_goes_last()) {
    Strings& words = pattern_.cmd.words;
    if (pattern_.cmd.is_script) {
      words[0] = with_the_item_last(words[0]);
    } else {
      words.emplace_back("{}");
    }
  }
  if (!has_items()) name_tasks_up_to(combinations_);
}

void TaskList::add_item(const std::string& item, uint64_t line) {
  if (item.empty()) return;
  axes_[0].add_row({&item, 1}, line);
  if (size() + combinations_ > kMostListTasks) throw too_many_tasks(axes_[0].where(axes_[0].rows() - 1));
  name_tasks_up_to(size() + combinations_);
}

void TaskList::read_items(TextInput& input) {
  // They are counted before any is named, so that a list which is too long is refused quickly.
  while (const auto item = input.next_item(null_ended_)) {
    if (!item->empty()) axes_[0].add_row(Strings{std::string(*item)}, input.where().line);
    if (axes_[0].rows() * combinations_ > kMostListTasks) throw too_many_tasks(input.where());
  }
  name_tasks_up_to(axes_[0].rows() * combinations_);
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

bool TaskList::is_of_each_row(Column column) const {
  return is_grouped(column.axis) && std::ranges::count(group_keys_, column.place) == 0;
}

// A name must not change with a column that the task does not use, nor with the order of the columns or the options.
// Where {} puts the name in the command or in a path, it has every column, in the order given. A group has its keys.
// What a task asks for, and what it runs under, do not name it.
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
      if (is_grouped(axis) ? !is_of_each_row({axis, place}) : is_used) naming_columns_.push_back({axis, place});
    }
  }
  if (uses_its_name) return;
  std::ranges::sort(naming_columns_, {}, [this](Column column) { return axes_[column.axis].keys()[column.place]; });
}

bool TaskList::item_goes_last() const {
  const auto is_the_item = [this](const std::string& braces) {
    const auto use = use_in(braces);
    return use && use->column.axis == 0;
  };
  const auto stands_for_it = [&](const std::string& braces) {
    return is_the_item(braces) || braces == "#" ||
           (pattern_.declares_files() && (is_one_of(braces, {"inputs", "outputs"}) || FileNumbers::parse(braces)));
  };
  const Strings surroundings = Strings{pattern_.stdin_path, pattern_.cwd} + values_of(pattern_.env);
  return std::ranges::none_of(braces_in(pattern_.cmd.words), stands_for_it) &&
         std::ranges::none_of(braces_in(surroundings), is_the_item);
}

// By axis. Those of a grouped table are the numbers of its groups.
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

// Nothing where the rows of a group disagree.
std::optional<std::string_view> TaskList::cell(Column column, const std::vector<size_t>& rows) const {
  const Values& values = axes_[column.axis];
  if (!is_grouped(column.axis)) return values.at(rows[column.axis], column.place);
  const Group& group = groups_[rows[column.axis]];
  const std::string_view first = values.at(group.front(), column.place);
  const auto agrees = [&](size_t row) { return values.at(row, column.place) == first; };
  return !is_of_each_row(column) || std::ranges::all_of(group, agrees) ? std::optional(first) : std::nullopt;
}

std::optional<std::string> TaskList::value_of(std::string_view braces, const std::vector<size_t>& rows) const {
  if (const auto use = use_in(braces)) {
    if (const auto value = cell(use->column, rows)) return use->placeholder.of(*value);
    throw data_error(
        sformat("the rows of this group differ in {{{}}}, which stands where there is room for only one "
                "value; to be repeated, it must be in an argument or a declared file",
                printable(braces)));
  }
  const auto marked = group_keys_.empty() ? std::nullopt : RowRepeater::read_mark(braces);
  const auto use = marked ? use_in(marked->braces) : std::nullopt;
  if (!use || !is_of_each_row(use->column)) return std::nullopt;
  const Group& group = groups_[rows[use->column.axis]];
  if (marked->place >= group.size()) return std::nullopt;
  return use->placeholder.of(axes_[use->column.axis].at(group[marked->place], use->column.place));
}

Lookup TaskList::lookup_for(Node number, const std::vector<size_t>& rows) const {
  return [this, number, &rows](std::string_view braces) -> std::optional<Strings> {
    if (auto value = value_of(braces, rows)) {
      if (pattern_.declares_files() && mentions(*value, {"{inputs}", "{inputs.", "{outputs}", "{outputs.", "{cpus}"})) {
        throw data_error(quote(*value) + " would be read as a placeholder");
      }
      return Strings{std::move(*value)};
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
  const size_t table = has_items() ? 1 : 0;
  std::optional<RowRepeater> repeater;
  if (!group_keys_.empty()) {
    repeater.emplace(groups_[rows[table]].size(), [this](std::string_view braces) {
      const auto use = use_in(braces);
      return use && is_of_each_row(use->column);
    });
  }
  try {
    fill_task(task, requests_, most_cpus_, lookup_for(number, rows), repeater ? &*repeater : nullptr);
  } catch (const Error& error) {
    const Location where = axes_[0].where(is_grouped(0) ? groups_[rows[0]].front() : rows[0]);
    throw where.file.empty() ? error : error.at(where.text());
  }
  for (size_t axis = has_items() ? 1 : 0; axis < axes_.size(); ++axis) {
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
