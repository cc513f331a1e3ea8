// Reads task streams. Errors name the key, and read_task_lines() adds the file and line.
#pragma once

#include <functional>

#include "io/text_input.h"
#include "json/json_fields.h"
#include "task/task.h"

namespace tu {

// The visitor gets a task's object and its text.
using VisitTaskLine = std::function<void(Json, std::string_view)>;
void read_task_lines(TextInput& input, const VisitTaskLine& visit);
void read_task_line(std::string_view line, const Location& where, JsonParser& parser, const VisitTaskLine& visit);

// Lays the keys of `object` over `defaults`. Maps and `slurm_args` merge; other keys replace.
Task parse_task(const Json& object, const Task& defaults = {},
                const std::function<void(std::string_view)>& on_unknown_key = {});
// Only the name, the time, and what links it to others: for programs that pass the other keys through.
Task parse_task_outline(const Json& object);

std::vector<std::string_view> task_keys();

void read_json(const Json& value, CommandLine& command);
inline void read_json(const Json& word, OnFailure& policy) { policy = parse_on_failure(word.string()); }

}  // namespace tu
