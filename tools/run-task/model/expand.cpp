#include "model/expand.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/file_numbers.h"
#include "model/repeated_arguments.h"
#include "model/shell_script.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {

// Whether the word is the program of an awk or a sed, and the values could end a string or a command in it.
static bool would_alter_a_filter(const Strings& words, size_t place, const Strings& filled) {
  const auto is_filter = [](const std::string& word) {
    return is_one_of(base_name(word), {"awk", "gawk", "mawk", "sed"});
  };
  const auto marks = [](std::string_view text) {
    return std::ranges::count_if(text,
                                 [](char c) { return std::string_view("\"\\;\n").find(c) != std::string_view::npos; });
  };
  const bool is_all_value = words[place].starts_with('{') && words[place].find('}') + 1 == words[place].size();
  const bool is_assignment = place > 0 && words[place - 1] == "-v";
  return !is_all_value && !is_assignment && marks(join(filled, " ")) > marks(words[place]) &&
         std::any_of(words.begin(), words.begin() + static_cast<ptrdiff_t>(place), is_filter);
}

// Calls on_text() with each stretch of plain text, and on_placeholder(key, rest) at each pair of braces. If that
// returns false, the braces are plain text too.
static void scan(std::string_view text, const auto& on_text, const auto& on_placeholder) {
  for (size_t close = text.find('}'); close != std::string_view::npos; close = text.find('}')) {
    const size_t open = text.rfind('{', close);
    const std::string_view rest = text.substr(close + 1);
    if (open == std::string_view::npos) {
      on_text(text.substr(0, close + 1));
    } else {
      on_text(text.substr(0, open));
      const std::string_view braces = text.substr(open, close + 1 - open);
      if (!on_placeholder(braces.substr(1, braces.size() - 2), rest)) on_text(braces);
    }
    text = rest;
  }
  on_text(text);
}

static Error read_as_code(const Strings& values, std::string_view key, std::string_view advice) {
  const std::string& value = *std::ranges::find_if_not(values, needs_no_quotes);
  return data_error(sformat("the {} {} would be read as code where {{{}}} stands in a script; {}",
                            key.empty() ? "name" : "value", quote(value), key.substr(0, key.rfind('@')), advice));
}

// Fills in a script whose language's quoting we do not know, or which is not ours to rewrite. Only values that need no
// quotes are accepted.
static std::string fill_code(std::string_view code, const Lookup& lookup, std::string_view advice) {
  std::string filled;
  const auto add_text = [&filled](std::string_view text) { filled += text; };
  scan(code, add_text, [&](std::string_view key, std::string_view /*rest*/) {
    const auto values = filled.ends_with('$') && !key.empty() ? std::nullopt : lookup(key);
    if (values && !std::ranges::all_of(*values, needs_no_quotes)) throw read_as_code(*values, key, advice);
    if (values) filled += join(*values, " ");
    return values.has_value();
  });
  return filled;
}

static bool has_a_substitution(std::string_view text) {
  return mentions(text, {"`", "<(", ">("}) || text.find_first_of("({", text.find('$')) != std::string_view::npos;
}

// Bash expands a word once more, however it was quoted, where it takes it for an array's subscript or its elements.
// No reading of a script can tell where that is, but it takes a bracket or one of a few builtins.
static bool may_be_expanded_again(std::string_view text) {
  return mentions(text,
                  {"[", "declare", "typeset", "local ", "export ", "readonly ", "compgen", "mapfile", "readarray"});
}

void refuse_substitutions(std::string_view script, const Strings& values) {
  const std::string all = join(values, "");
  const auto one = std::ranges::find_if(values, has_a_substitution);
  // Two values that stand side by side may make one between them.
  if (one == values.end() && !mentions(all, {"$(", "${", "<(", ">("})) return;
  if (!may_be_expanded_again(script) && !mentions(all, {"["})) return;
  throw data_error(
      sformat("the value {} would be read as code if bash took it for a part of an array; give the command "
              "as words, with no shell",
              quote(one != values.end() ? *one : all)));
}

static std::string fill_shell_script(std::string_view code, const Lookup& lookup) {
  ShellScript script;
  Strings all_values;
  const auto add_text = [&script](std::string_view text) { script.add_code(text); };
  scan(code, add_text, [&](std::string_view key, std::string_view rest) {
    auto values = script.is_commented_or_escaped() || script.text().ends_with('$') ? std::nullopt : lookup(key);
    if (!values) return false;
    if (!script.add_values(*values, rest))
      throw read_as_code(*values, key, "put it in a variable at the script's start");
    std::ranges::move(*values, std::back_inserter(all_values));
    return true;
  });
  refuse_substitutions(code, all_values);
  return script.text();
}

// The word is repeated for each of several values, as a shell repeats one with {a,b}.
static Strings fill_word(std::string_view word, const Lookup& lookup) {
  Strings words(1);
  const auto add_text = [&words](std::string_view text) {
    for (std::string& each : words) each += text;
  };
  scan(word, add_text, [&](std::string_view key, std::string_view /*rest*/) {
    const auto values = lookup(key);
    if (!values) return false;
    if (words.size() > 1 && values->size() > 1) throw data_error(quote(word) + " joins two lists of files in one word");
    for (const std::string& start : std::exchange(words, {})) {
      for (const std::string& value : *values) words.push_back(start + value);
    }
    return true;
  });
  return words;
}

std::string fill_text(std::string_view text, const Lookup& lookup) { return join(fill_word(text, lookup), " "); }

static bool is_a_posix_script(const Task& task) {
  return task.cmd.is_script && (task.shell.empty() || std::ranges::any_of(task.shell, is_a_posix_shell));
}

CommandLine fill_command(const Task& task, const Lookup& lookup, std::string_view advice) {
  const Strings& words = task.cmd.words;
  if (is_a_posix_script(task)) return {{fill_shell_script(words[0], lookup)}, true};
  if (task.cmd.is_script) return {{fill_code(words[0], lookup, "pass it with --env")}, true};
  const std::vector<bool> is_script = scripts_among(task.wrap + words);
  CommandLine command;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_code = is_script[task.wrap.size() + i];
    Strings filled = is_code ? Strings() : fill_word(words[i], lookup);
    if (is_code || would_alter_a_filter(words, i, filled)) filled = {fill_code(words[i], lookup, advice)};
    for (std::string& word : filled) command.words.push_back(std::move(word));
  }
  if (command.empty()) throw data_error("nothing is left of the command once it has been filled in");
  return command;
}

std::string fill_pattern(std::string_view pattern, const Lookup& lookup) {
  return fill_text(pattern, [&lookup](std::string_view key) {
    auto values = lookup(key);
    for (size_t i = 0; values && i < values->size(); ++i) (*values)[i] = escape_wildcards((*values)[i]);
    return values;
  });
}

static size_t steps_up(std::string_view path) {
  const auto parts = split(path, '/');
  return static_cast<size_t>(std::count(parts.begin(), parts.end(), ".."));
}

void keep_in_directory(const std::string& pattern, const std::string& path, const std::string& name) {
  if (steps_up(path) > steps_up(pattern) || path.starts_with('/') != pattern.starts_with('/')) {
    throw data_error(sformat("the name {} would lead {} out of its directory", quote(name), quote(pattern)));
  }
}

void expand_defaults(Task& task, const Task& defaults, std::optional<size_t> number) {
  const auto has_name = [&number](const std::string& text) {
    return mentions(text, {"{}"}) || (number && mentions(text, {"{#}"}));
  };
  const Lookup name = [&](std::string_view key) {
    if (key == "#" && number) return std::optional(Strings{std::to_string(*number)});
    return key.empty() ? std::optional(Strings{task.name}) : std::nullopt;
  };
  for (auto& [variable, value] : number ? std::span(task.env) : std::span<StringMap::value_type>())
    value = fill_text(value, name);
  const bool has_default_command = task.cmd.is_script == defaults.cmd.is_script && task.cmd.words == defaults.cmd.words;
  if (has_default_command && std::ranges::any_of(task.cmd.words, has_name)) {
    task.cmd = fill_command(task, name, "write \"$RUN_TASK_NAME\" there");
  }
  const auto expand_path = [&](std::string& path, const std::string& pattern, bool is_input = false) {
    if (path != pattern || !has_name(pattern)) return;
    path = fill_text(pattern, name);
    keep_in_directory(pattern, path, task.name);
    if (is_input && has_wildcard(path)) path = fill_pattern(pattern, name);
  };
  for (const auto path : {&Task::stdin_path, &Task::stdout_path, &Task::stderr_path, &Task::subgraph}) {
    expand_path(task.*path, defaults.*path);
  }
  for (const auto paths : {&Task::inputs, &Task::outputs, &Task::temp, &Task::keep}) {
    const size_t shared = std::min((task.*paths).size(), (defaults.*paths).size());
    for (size_t i = 0; i < shared; ++i) expand_path((task.*paths)[i], (defaults.*paths)[i], paths == &Task::inputs);
  }
}

static Strings as_operands(Strings paths) {
  for (std::string& path : paths) {
    if (path.starts_with('-')) path.insert(0, "./");
  }
  return paths;
}

static Strings files_numbered(const FileNumbers& numbers, const Task& task, const Files& inputs,
                              const Strings& promised) {
  numbers.check_against(task);
  if (!numbers.are_inputs) return numbers.pick_from(task.declared_outputs());
  // A pattern is matched again, since among all the inputs it leaves out the files that other entries have.
  Task part = task;
  part.inputs = numbers.pick_from(task.inputs);
  Files files = inputs_of(part, promised);
  std::set<std::string_view> present;
  for (const File& input : inputs) present.insert(input.key);
  std::erase_if(files, [&present](const File& file) { return !present.contains(file.key); });
  return declared_paths(files);
}

// An unquoted argument such as -I={inputs} is repeated for each file, as it is in a command of words. Each copy has a
// placeholder for its own file, such as {inputs@0}.
static std::string fill_in_files(std::string_view code, const Lookup& files) {
  std::map<std::string, Strings, std::less<>> known;
  bool has_a_list = false;
  fill_text(code, [&](std::string_view key) {
    if (auto values = known.contains(key) ? std::nullopt : files(key)) {
      has_a_list = has_a_list || values->size() != 1;
      known.emplace(key, std::move(*values));
    }
    return std::nullopt;
  });
  const Lookup lookup = [&known](std::string_view key) {
    const auto found = known.find(key);
    return found != known.end() ? std::optional(found->second) : std::nullopt;
  };
  if (!has_a_list) return fill_shell_script(code, lookup);
  const Lookup one_each = [&](std::string_view key) {
    auto values = lookup(key);
    for (size_t i = 0; values && i < values->size(); ++i) {
      const std::string marked = sformat("{}@{}", key, i);
      known[marked] = {std::exchange((*values)[i], "{" + marked + "}")};
    }
    return values;
  };
  const auto copies_of = [&](const std::string& word) {
    const bool is_all_placeholder = word.starts_with('{') && word.find('}') + 1 == word.size();
    return is_all_placeholder || mentions(word, {"'", "\"", "\\", "${", "$("}) ? Strings{word}
                                                                               : fill_word(word, one_each);
  };
  return fill_shell_script(repeat_arguments(code, copies_of), lookup);
}

CommandLine final_command(const Task& task, const Files& inputs, const Strings& promised, size_t cpus) {
  const Lookup files = [&](std::string_view key) -> std::optional<Strings> {
    if (key == "inputs") return as_operands(declared_paths(inputs));
    if (key == "outputs") return as_operands(declared_paths(outputs_of(task)));
    if (const auto numbers = FileNumbers::parse(key))
      return as_operands(files_numbered(*numbers, task, inputs, promised));
    if (key == "cpus") return Strings{std::to_string(cpus)};
    return std::nullopt;
  };
  if (is_a_posix_script(task)) return task.wrapped({{fill_in_files(task.cmd.words[0], files)}, true});
  return task.wrapped(fill_command(task, files, "give the command as a string, or with -c"));
}

}  // namespace tu::run
