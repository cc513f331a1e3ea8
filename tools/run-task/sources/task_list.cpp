#include "sources/task_list.h"

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "model/shell_script.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

bool is_filled_at_the_start(std::string_view key) { return is_one_of(key, {"inputs", "outputs", "cpus"}); }

// What stands between each pair of braces, but for a shell's ${variable} and curl's %{variable}.
Strings braces_in(const Strings& texts) {
  Strings found;
  for (const std::string& text : texts) {
    fill_text(replace_all(replace_all(text, "${", ""), "%{", ""), [&found](std::string_view key) {
      found.emplace_back(key);
      return std::nullopt;
    });
  }
  return found;
}

Strings paths_of(const Task& task) {
  return Strings{task.cwd, task.stdin_path, task.stdout_path, task.stderr_path} + task.inputs + task.outputs +
         task.temp + task.stage;
}

Strings values_of(const StringMap& map) {
  Strings values;
  for (const auto& [name, value] : map) values.push_back(value);
  return values;
}

Strings all_text_of(const Task& task) {
  return Strings{task.name, task.kind} + task.cmd.words + paths_of(task) + values_of(task.env) +
         values_of(task.categories) + task.deps;
}

bool looks_like_a_key(std::string_view text) {
  const auto is_word_character = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == ' '; };
  return !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, is_word_character);
}

// Where it first names a program whose language has braces of its own.
size_t place_of_awk_or_jq(std::string_view command) {
  for (size_t start = 0, end = 0; start < command.size(); start = end + 1) {
    end = std::min(command.find_first_of(" \t\n;&|()`'\"=", start), command.size());
    const std::string_view program = base_name(command.substr(start, end - start));
    if (is_one_of(program, {"awk", "gawk", "mawk", "nawk", "bioawk", "goawk", "jq", "gojq"})) return start;
  }
  return std::string_view::npos;
}

std::string with_the_item_last(std::string_view code) {
  ShellScript script;
  script.add_code(trim(code));
  if (!script.awaits_an_argument())
    throw data_error("the item would be read as code or a comment at the script's end; write {} where it belongs");
  return script.text() + " {}";
}

// So that work/{dir} is never all of work, nor {dir}/scratch at the root.
bool has_lost_a_part(std::string_view pattern, std::string_view path) {
  const auto ends_in_a_name = [](std::string_view text) {
    const std::string_view last = text.ends_with('/') ? "" : base_name(text);
    return !is_one_of(last, {"", ".", ".."});
  };
  const bool ends_with_a_slash_of_its_own = path.ends_with('/') && split(path, '/').size() > split(pattern, '/').size();
  const bool lost_its_end = ends_in_a_name(pattern) && !ends_in_a_name(path) && !ends_with_a_slash_of_its_own;
  const std::string_view rest = pattern.substr(pattern.find('}') + 1);
  return lost_its_end || (path.ends_with("//") && !pattern.ends_with("//")) ||
         (pattern.starts_with('{') && rest.starts_with('/') && path == rest);
}

bool has_wildcard_of_its_own(const std::string& path) {
  return has_wildcard(fill_text(path, [](std::string_view /*key*/) { return std::optional(Strings{""}); }));
}

}  // namespace

TaskList::TaskList(Task pattern, const ListOptions& options)
    : pattern_(std::move(pattern)), null_ended_(options.null_ended) {
  std::vector<Values> variations = parse_variations(options.vary);
  for (const Values& values : variations) combinations_ *= values.rows();
  if (!options.each.empty()) axes_.emplace_back(Strings{""}, options.each == "-" ? "stdin" : options.each);
  if (!options.table.empty()) {
    std::set<std::string> used;
    for (const std::string& braces : braces_in(all_text_of(pattern_))) {
      used.insert({folded(braces), folded(Placeholder::parse(braces).value_or(Placeholder()).key)});
    }
    const auto is_used = [&used](std::string_view heading) {
      return !heading.empty() && used.contains(folded(heading));
    };
    axes_.push_back(read_table(TextInput(options.table), is_used, kMostListTasks / combinations_));
    combinations_ *= axes_.back().rows();
  }
  for (Values& values : variations) {
    if (column_called(values.keys()[0])) throw usage_error("--vary: there is already a key " + quote(values.keys()[0]));
    axes_.push_back(std::move(values));
  }
  check_placeholders();
  check_habits();
  const auto is_a_value = [this](const std::string& braces) { return braces == "#" || use_in(braces); };
  name_has_values_ = std::ranges::any_of(braces_in({pattern_.name}), is_a_value);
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
        return exactly ? each == key : axes_[axis].is_a_table() && folded(each) == folded(key);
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

// Braces that name no key are left alone, unless they can hardly be anything but a mistake.
void TaskList::check_placeholders() const {
  std::vector<std::string_view> keys;
  for (const Values& values : axes_) keys.insert(keys.end(), values.keys().begin(), values.keys().end());
  std::erase(keys, "");
  const Strings all = braces_in(all_text_of(pattern_));
  if (has_items() && std::ranges::count(all, "%") > 0) {
    throw usage_error("there is no {%} for the slot; --gpus and --cpus give each task its own");
  }
  const Strings outside_command = braces_in(paths_of(pattern_) + Strings{pattern_.name});
  const bool has_table = std::ranges::any_of(axes_, &Values::is_a_table);
  const std::string command = join(pattern_.cmd.words, " ");
  const size_t filter = place_of_awk_or_jq(command);
  const bool has_filter = filter != std::string::npos;
  for (const std::string& braces : keys.empty() ? Strings() : all) {
    const std::string_view key = Placeholder::parse(braces).value_or(Placeholder()).key;
    const bool is_outside = std::ranges::count(outside_command, braces) > 0;
    if (use_in(braces) || !looks_like_a_key(key) || is_filled_at_the_start(key)) continue;
    if (has_filter && !is_outside && is_one_of(split(key, ' ').front(), {"print", "next", "exit"})) continue;
    const std::string problem =
        sformat("{{{}}} names no {}; there {} {}", printable(braces), has_table ? "column" : "key",
                keys.size() == 1 ? "is" : "are", printable(join(keys, ", ")));
    const std::string_view meant = nearest(folded(key), keys);
    const bool is_a_slip = meant == folded(key) || (key.size() >= 3 && meant.size() >= 4);
    const bool may_be_code = std::ranges::any_of(pattern_.cmd.words, [&](const std::string& word) {
      return mentions(word, {"{" + braces + "}"}) && mentions(word, {"("});
    });
    const bool follows_filter = !is_outside && command.find("{" + braces + "}") > filter;
    const bool is_a_mistake = is_outside || is_a_slip || (has_table && !may_be_code && !has_filter);
    if (is_a_mistake && !follows_filter) throw data_error(problem);
    if (follows_filter ? is_a_slip : has_table) cli::warn(problem + "; it is left as it is");
  }
}

// Of those who come from GNU parallel.
void TaskList::check_habits() const {
  const CommandLine& command = pattern_.cmd;
  const bool is_one_phrase = command.words.size() == 1 && mentions(command.words[0], {" "});
  if (!command.is_script && is_one_phrase && !path_exists(command.words[0]))
    throw usage_error(quote(command.words[0]) + " is one word, and no program; --shell sh makes it a script");
  for (const std::string& path : {pattern_.stdout_path, pattern_.stderr_path}) {
    if (!path.empty() && !path.starts_with("/dev/") && braces_in({path, pattern_.cwd}).empty())
      cli::warn(sformat("each task will empty {}; put a placeholder in its name", quote(path)));
  }
}

bool TaskList::item_goes_last() const {
  const auto is_the_item = [this](const std::string& braces) {
    const auto use = use_in(braces);
    return use && use->column.axis == 0;
  };
  const auto stands_for_it = [&](const std::string& braces) {
    return is_the_item(braces) || braces == "#" ||
           (pattern_.declares_files() && is_one_of(braces, {"inputs", "outputs"}));
  };
  const Strings surroundings = Strings{pattern_.stdin_path, pattern_.cwd} + values_of(pattern_.env);
  return std::ranges::none_of(braces_in(pattern_.cmd.words), stands_for_it) &&
         std::ranges::none_of(braces_in(surroundings), is_the_item);
}

// By axis.
std::vector<size_t> TaskList::rows_of(Node number) const {
  std::vector<size_t> rows(axes_.size());
  size_t rest = number;
  for (size_t axis = axes_.size() - 1; axis > 0; --axis) {
    rows[axis] = rest % axes_[axis].rows();
    rest /= axes_[axis].rows();
  }
  rows[0] = rest;
  return rows;
}

Lookup TaskList::lookup_for(Node number, const std::vector<size_t>& rows) const {
  return [this, number, &rows](std::string_view braces) -> std::optional<Strings> {
    if (const auto use = use_in(braces)) {
      const auto [axis, place] = use->column;
      std::string value = use->placeholder.of(axes_[axis].at(rows[axis], place));
      if (pattern_.declares_files() && mentions(value, {"{inputs}", "{outputs}", "{cpus}"})) {
        throw data_error(quote(value) + " would be read as a placeholder");
      }
      return Strings{std::move(value)};
    }
    if (braces == "#") return Strings{std::to_string(number + 1)};
    if (braces.empty() && number < size()) return Strings{std::string(names_[number])};
    if (braces == "cpus" && !pattern_.declares_files())
      return Strings{std::to_string(pattern_.resources.cpus.value_or(1))};
    return std::nullopt;
  };
}

std::string TaskList::name_of(Node number) const {
  const std::vector<size_t> rows = rows_of(number);
  if (name_has_values_) return fill_text(pattern_.name, lookup_for(number, rows));
  Strings parts;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    const Strings& keys = axes_[axis].keys();
    for (size_t place = 0; place < keys.size(); ++place) {
      parts.emplace_back(keys[place].empty() ? "" : keys[place] + "=").append(axes_[axis].at(rows[axis], place));
    }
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

void TaskList::fill(Task& task, const Lookup& lookup) const {
  task.cmd = fill_command(task, lookup, "with --shell, it is quoted for you");
  task.kind = fill_text(task.kind, lookup);
  for (std::string& dep : task.deps) dep = fill_text(dep, lookup);
  for (auto& [name, value] : task.env) value = fill_text(value, lookup);
  for (auto& [name, value] : task.categories) value = fill_text(value, lookup);
  const auto fill_path = [&](std::string& path, bool is_written) {
    if (path.empty()) return;
    const std::string pattern = std::exchange(path, fill_text(path, lookup));
    if (path.empty()) throw data_error(sformat("the path {} comes to nothing", quote(pattern)));
    if (is_written && has_lost_a_part(pattern, path))
      throw data_error(sformat("an empty value turns the path {} into {}", quote(pattern), quote(path)));
    // A value that opens a path says where it is.
    if (is_written && !pattern.starts_with('{')) keep_in_directory(pattern, path, task.name);
  };
  for (std::string* path : {&task.cwd, &task.stdin_path}) fill_path(*path, false);
  for (std::string* path : {&task.stdout_path, &task.stderr_path}) fill_path(*path, true);
  for (std::string& path : task.stage) fill_path(path, false);
  for (std::string& path : task.inputs) {
    if (has_wildcard_of_its_own(path)) {
      path = fill_pattern(path, lookup);
    } else {
      fill_path(path, false);
      if (is_pattern(task.cwd, path)) path = escape_wildcards(path);
    }
  }
  for (std::string& path : task.outputs) fill_path(path, true);
  for (std::string& path : task.temp) fill_path(path, true);
}

Task TaskList::task(Node number) const {
  const std::vector<size_t> rows = rows_of(number);
  Task task = pattern_;
  task.name = names_[number];
  try {
    fill(task, lookup_for(number, rows));
  } catch (const Error& error) {
    const Location where = axes_[0].where(rows[0]);
    throw where.file.empty() ? error : error.at(where.text());
  }
  for (size_t axis = has_items() ? 1 : 0; axis < axes_.size(); ++axis) {
    const Values& values = axes_[axis];
    for (size_t place = 0; place < values.keys().size(); ++place) {
      const std::string_view value = values.at(rows[axis], place);
      if (values.is_numeric(place)) {
        entry(task.numerics, values.keys()[place]) = parse_number(value);
      } else {
        entry(task.categories, values.keys()[place]) = value;
      }
    }
  }
  return task;
}

}  // namespace tu::run
