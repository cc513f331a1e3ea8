// Puts values in place of {placeholders}, refusing a value that would be more than text there.
#pragma once

#include <functional>

#include "task/task_files.h"

namespace tu::run {

// Given the text between a placeholder's braces, a Lookup returns the words for which it stands, or nothing to leave it
// alone.
using Lookup = std::function<std::optional<Strings>(std::string_view)>;

std::string fill_text(std::string_view text, const Lookup& lookup);
// Fills in a pattern of files, in which a value's own wildcards stand for themselves.
std::string fill_pattern(std::string_view pattern, const Lookup& lookup);
// `advice` says what to do about a value that a script would read as code.
CommandLine fill_command(const Task& task, const Lookup& lookup, std::string_view advice);
// Throws a data error if bash could run a command that one of the values holds. fill_command() does this check itself.
void refuse_substitutions(std::string_view script, const Strings& values);
// Throws if filling `pattern` in has led out of its directory.
void keep_in_directory(const std::string& pattern, const std::string& path, const std::string& name);

// Puts the task's name for {} in the command, redirections and files that it took from `defaults`.
// A map's task also has a `number`, for {#}, and both are put in its variables too.
void expand_defaults(Task& task, const Task& defaults, std::optional<size_t> number = {});
// Returns the command under the task's shell and wrapper, with {inputs}, {outputs}, their numbered forms and {cpus}
// filled in. `inputs` are the files that inputs_of() has found for `promised`.
CommandLine final_command(const Task& task, const Files& inputs, const Strings& promised, size_t cpus);

}  // namespace tu::run
