#include "graphs/task_stream.h"

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "json/json_lines.h"
#include "model/expand.h"
#include "model/file_numbers.h"
#include "model/requests.h"
#include "model/result_pattern.h"
#include "task/task_paths.h"
#include "task/task_reader.h"

namespace tu::run {

static void check_patterns(const StringMap& patterns) {
  for (const auto& [key, text] : patterns) {
    if (key.empty()) throw data_error("a key of \"result_patterns\" is empty");
    result_pattern(text);
  }
}

Task TaskStream::complete(const Json& object, const std::function<void(std::string_view)>& on_unknown_key) const {
  const Task& defaults = defaults_.task;
  Task task = parse_task(object, defaults, on_unknown_key);
  if (task.cmd.empty())
    throw data_error(quote(task.name) + " has no \"cmd\"; add one, or give run-task a command after --");
  if (!defaults_.directory.empty())
    task.cwd = task.cwd.empty() ? defaults_.directory : from_cwd(defaults_.directory, task.cwd);
  expand_defaults(task, defaults);
  task.resources.drop_zero_limits();
  if (task.declares_files()) fit_cpus(task, defaults_.most_cpus);
  if (Resources& wanted = task.resources; wanted.nodes > wanted.ranks) {
    if (wanted.ranks) throw data_error("the task asks for more nodes than ranks, but each node needs a rank");
    wanted.ranks = wanted.nodes;
  }
  return task;
}

void TaskStream::read(TextInput input, const std::function<void(const Task&)>& visit) {
  file_ = input.name();
  Location where;
  std::set<std::string, std::less<>> unknown_keys;
  const std::function<void(std::string_view)> warn_once = [&](std::string_view key) {
    if (unknown_keys.size() >= 20 || !unknown_keys.emplace(key).second) return;
    if (std::ranges::count(task_keys(), key) > 0) {
      return cli::warn(sformat("{}: the key {} is ignored, as it is no {}", where.text(), quote(key),
                               key == "subgraph"  ? "string"
                               : key == "observe" ? "boolean"
                                                  : "array"));
    }
    cli::warn(sformat("{}: unknown key {} is ignored{}", where.text(), quote(key), suggestion(key, task_keys())));
  };
  struct Parsed {
    Task task;
    bool has_its_own_command = false;
    Strings unknown_keys;
  };
  const Task no_defaults;
  const auto parse = [&](const Json& object, Parsed& parsed) {
    parsed.unknown_keys.clear();
    parsed.task = complete(object, [&parsed](std::string_view key) { parsed.unknown_keys.emplace_back(key); });
    parsed.has_its_own_command = object.find("cmd").has_value();
    check_file_numbers(parsed.task, parsed.has_its_own_command ? defaults_.task : no_defaults);
  };
  JsonParser parser;
  StringMap checked_patterns;
  read_json_lines_ahead<Parsed>(input, parse, [&](LineBatch<Parsed>& batch, size_t i) {
    where = batch.where(i);
    const Parsed* parsed = batch.parsed(i);
    // The line is blank or faulty. Reading it again gives its warnings, and then its error.
    if (parsed == nullptr) {
      return read_task_line(batch.line(i), where, parser, [&](const Json& object, std::string_view /*text*/) {
        complete(object, warn_once);
        Parsed again;
        parse(object, again);
      });
    }
    const Task& task = parsed->task;
    std::ranges::for_each(parsed->unknown_keys, warn_once);
    uses_default_command_ = uses_default_command_ || !parsed->has_its_own_command;
    lines_.push_back(text_.keep(trim(batch.line(i))));
    line_numbers_.push_back(static_cast<uint32_t>(where.line));
    try {
      if (task.result_patterns != checked_patterns) check_patterns(checked_patterns = task.result_patterns);
      visit(task);
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::data ? error.at(where.text()) : error;
    }
  });
}

Task TaskStream::task(Node index) const {
  thread_local JsonParser parser;
  return complete(parser.parse(lines_[index]), {});
}

}  // namespace tu::run
