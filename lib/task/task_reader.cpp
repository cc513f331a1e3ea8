#include "task/task_reader.h"

#include <algorithm>

namespace tu {
namespace {

// A stream is written by people, so its values are checked more closely, and may have units.
void read_key(const Json& value, auto& member) { read_json(value, member); }

// Names, arguments and paths all end up in C strings.
void read_key(const Json& value, std::string& text) {
  text = value.scalar_text();
  if (text.find('\0') != std::string::npos) throw data_error("holds a NUL character");
}

void read_key(const Json& array, Strings& texts, Appended /*form*/) {
  array.each_item([&texts](const Json& item) { read_key(item, texts.emplace_back()); });
}

void read_key(const Json& array, Strings& texts) {
  texts.clear();
  read_key(array, texts, Appended{});
}

void read_key(const Json& value, Strings& paths, Paths form) {
  if (!form.appended) paths.clear();
  value.is_string() ? read_key(value, paths.emplace_back()) : read_key(value, paths, Appended{});
  if (std::ranges::count(paths, "") > 0) throw data_error("a path is empty");
}

void read_key(const Json& value, CommandLine& command) {
  command = {{}, value.is_string()};
  command.is_script ? read_key(value, command.words.emplace_back()) : read_key(value, command.words);
  if (command.empty() || command.words[0].empty()) throw data_error("is empty");
}

void read_key(const Json& value, auto& count, Count range) {
  std::string text = value.scalar_text();
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  count = static_cast<int>(parse_integer(text, range.least, range.most));
}

void read_key(const Json& value, std::optional<int64_t>& size, Bare bare) {
  size = parse_size(value.scalar_text(), bare);
}

void read_key(const Json& value, std::optional<Micros>& time, Bare bare) {
  time = parse_duration(value.scalar_text(), bare);
}

void read_key(const Json& object, StringMap& variables, Variables /*form*/) {
  object.each_member([&variables](std::string_view name, const Json& value) {
    if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string_view::npos) {
      throw data_error(quote(name) + " cannot be a variable's name");
    }
    read_key(value, entry(variables, name));
  });
}

// Version 1 left these keys to its users, as for a temperature. Such a value stays theirs.
bool is_the_users_own(std::string_view key, const Json& value) {
  if (key == "subgraph") return !value.is_null() && !value.is_string();
  if (key == "observe") return !value.is_null() && value.type() != Json::Type::boolean;
  if (value.is_null() || value.is_array()) return false;
  if (key == "temp" || key == "keep") return !value.is_string();
  return is_one_of(key, {"shell", "wrap"}) || (is_one_of(key, {"inputs", "outputs"}) && value.is_object());
}

bool is_in_the_outline(std::string_view key) {
  return is_one_of(key, {"name", "deps", "time", "cwd", "inputs", "outputs", "temp", "keep", "subgraph", "stdin",
                         "stdout", "stage"});
}

void read_keys(const Json& object, Task& task, bool outline_only,
               const std::function<void(std::string_view)>& on_unknown) {
  task.name.clear();
  const auto read = [](const Json& value, auto& member, auto... form) { read_key(value, member, form...); };
  object.each_member([&](std::string_view key, const Json& value) {
    if (key == kFailureKey || (outline_only && !is_in_the_outline(key))) return;
    if ((is_the_users_own(key, value) || !read_field(task, key, value, read)) && on_unknown) on_unknown(key);
  });
  if (!task.name.empty()) return;
  const auto failure = object.find(kFailureKey);
  if (!failure) throw data_error("the task has no \"name\"");
  throw data_error("tasks are missing here, because the run-task that was to print them failed: " +
                   printable(failure->scalar_text()));
}

}  // namespace

void read_task_line(std::string_view line, const Location& where, JsonParser& parser, const VisitTaskLine& visit) try {
  const std::string_view text = trim(line);
  if (text.empty()) return;
  if (text[0] != '{') {
    const bool may_be_a_graph = text.find_first_of(" \t,:") != std::string_view::npos;
    throw data_error(sformat("expected one JSON object a line; run-task --each makes tasks of a list{}",
                             may_be_a_graph ? ", and tsort-gb --to tasks of other graphs" : ""));
  }
  visit(parser.parse(text), text);
} catch (const Error& error) {
  throw error.kind() == ErrorKind::data ? error.at(where.text()) : error;
}

void read_task_lines(TextInput& input, const VisitTaskLine& visit) {
  JsonParser parser;
  while (const auto line = input.next_line()) read_task_line(*line, input.where(), parser, visit);
}

Task parse_task(const Json& object, const Task& defaults, const std::function<void(std::string_view)>& on_unknown_key) {
  Task task = defaults;
  read_keys(object, task, false, on_unknown_key);
  return task;
}

Task parse_task_outline(const Json& object) {
  Task task;
  read_keys(object, task, true, {});
  return task;
}

std::vector<std::string_view> task_keys() {
  std::vector<std::string_view> names;
  const Task task;
  Task::each_field(task, [&names](std::string_view key, const auto&... /*member*/) { names.push_back(key); });
  return names;
}

void read_json(const Json& value, CommandLine& command) {
  command.is_script = value.is_string();
  if (command.is_script) {
    command.words = {value.scalar_text()};
  } else {
    read_json(value, command.words);
  }
}

}  // namespace tu
