#include "lists/task_text.h"

#include "model/expand.h"
#include "text/text.h"

namespace tu::run {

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
  return Strings{task.cwd, task.stdin_path, task.stdout_path, task.stderr_path} + task.inputs +
         task.declared_outputs() + task.stage;
}

Strings values_of(const StringMap& map) {
  Strings values;
  for (const auto& [name, value] : map) values.push_back(value);
  return values;
}

Strings all_text_of(const Task& task) {
  return Strings{task.name, task.kind} + task.cmd.words + paths_of(task) + values_of(task.env) +
         values_of(task.categories) + task.deps + task.wrap + task.slurm_args;
}

}  // namespace tu::run
