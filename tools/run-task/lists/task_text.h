// The parts of a task in which a list's placeholders may stand.
#pragma once

#include "task/task.h"

namespace tu::run {

Strings paths_of(const Task& task);
Strings values_of(const StringMap& map);
Strings all_text_of(const Task& task);

// Returns what stands between each pair of braces, except in a shell's ${variable} and curl's %{variable}.
Strings braces_in(const Strings& texts);

}  // namespace tu::run
