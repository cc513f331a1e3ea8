#include "model/attempt.h"

#include <sys/stat.h>

#include <algorithm>

#include "sys/ids.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {

static Record skip_record(const Attempt& attempt, const Settings& settings, std::string type, std::string message) {
  Record record = blank_record(attempt, settings);
  record.set_outcome(Status::skipped, std::move(type), std::move(message));
  record.noted = since_epoch();
  if (attempt.is_forced) record.redo = true;
  return record;
}

static std::string failure_of(std::string_view cause) { return quote(cause) + ", which did not succeed"; }

Record blank_record(const Attempt& attempt, const Settings& settings) {
  const Task& task = attempt.task;
  Record record;
  record.id = attempt.id.empty() ? random_id() : attempt.id;
  record.run = settings.run;
  record.parent = settings.parent;
  record.name = task.name;
  record.former_name = attempt.former_name;
  record.origin = attempt.files.origin;
  record.kind = kind_of(task);
  record.deps = task.deps;
  record.cmd = task.wrapped(task.cmd);
  record.attempt = attempt.number;
  if (task.retries > 0) record.retries = task.retries;
  record.categories = task.categories;
  record.numerics = task.numerics;
  record.spec = spec_of(task);
  record.directory = directory_of(task, settings);
  record.variables = attempt.variables;
  record.gathered = attempt.files.is_gathered;
  record.worker = attempt.worker;
  record.requested = task.resources;
  record.result_patterns = task.result_patterns;
  record.partial = settings.is_partial;
  return record;
}

static std::string relative_cwd(const Task& task) {
  return task.cwd.starts_with('/') ? file_key("", task.cwd) : task.cwd;
}

std::string spec_of(const Task& task) { return spec_of(task, relative_cwd(task)); }

std::string directory_of(const Task& task, const Settings& settings) {
  if (task.cwd.empty() || settings.directory.empty()) return settings.directory;
  return normal_path(from_cwd(settings.directory, file_key("", task.cwd)));
}

// Logs keep this value, and --resume compares it across releases: what goes in must not change.
std::string spec_of(const Task& task, const std::string& cwd) {
  Digest digest;
  const Strings argv = task.wrapped(task.cmd).argv();
  digest.add_field(std::to_string(argv.size()));
  for (const std::string& word : argv) digest.add_field(word);
  digest.add_field(cwd).add_field(task.stdin_path).add_field(task.stdout_path).add_field(task.stderr_path);
  StringMap variables = task.env;
  std::sort(variables.begin(), variables.end());
  for (const auto& [name, value] : variables) digest.add_field(name).add_field(value);
  // These are filled in only at the start, and their order is part of the command.
  const auto add_if_used = [&](std::string_view placeholder, std::string_view numbered, const Strings& paths) {
    const auto has_it = [&](const std::string& word) { return mentions(word, {placeholder, numbered}); };
    if (paths.empty() || std::ranges::none_of(argv, has_it)) return;
    for (const std::string& path : paths) digest.add_field(path);
  };
  add_if_used("{inputs}", "{inputs.", task.inputs);
  if (task.declares_outputs()) add_if_used("{outputs}", "{outputs.", task.declared_outputs());
  return digest.hex();
}

Record dependant_record(const Attempt& attempt, const Settings& settings, std::string_view cause) {
  return skip_record(attempt, settings, "dependency", "it depends on " + failure_of(cause));
}

Record stopped_record(const Attempt& attempt, const Settings& settings, std::string_view cause) {
  return skip_record(attempt, settings, "stopped",
                     "the run was stopped" + (cause.empty() ? "" : " by " + failure_of(cause)));
}

Record overdue_record(const Attempt& attempt, const Settings& settings, std::string_view /*cause*/) {
  return skip_record(attempt, settings, "deadline", "it would not have ended before the deadline");
}

Record refused_record(const Attempt& attempt, const Settings& settings, std::string type, std::string problem) {
  Record record = skip_record(attempt, settings, std::move(type), std::move(problem));
  record.status = Status::failed;
  record.redo.reset();
  return record;
}

off_t HeldOutput::size_of_file() const {
  struct stat info {};
  if (file) fstat(file->get(), &info);
  return info.st_size;
}

void overturn_success(Record& record, Status status, std::string type, std::string reason) {
  record.set_outcome(status, std::move(type), std::move(reason));
  record.named.reset();
  for (Fingerprint& print : std::exchange(record.outputs, {})) record.left.push_back(std::move(print));
}

void record_as_undelivered(Record& record, Status status, const std::string& reason) {
  const bool was_ended_for_it = record.status == Status::cancelled && status == Status::failed;
  if (record.status != Status::ok && !was_ended_for_it) return;
  overturn_success(record, status, status == Status::cancelled ? "cancelled" : "output", reason);
}

Record cancelled_record(const Attempt& attempt, const Settings& settings) {
  Record record = skip_record(attempt, settings, "cancelled", "cancelled by --cancel before it started");
  record.status = Status::cancelled;
  record.redo.reset();
  return record;
}

}  // namespace tu::run
