// The names in a directory that an observed task has listed, as far as they can matter to the task.
#pragma once

#include "record/observation.h"

namespace tu::run {

// A directory with more names than this is kept as a hash of them.
constexpr size_t kMostNamesListed = 1000;

// Sorted, and without Python's cache, the log, and run-task's other files.
Strings names_listed(const std::string& directory, const std::string& log);
// Whether the name is of the log, or of one of the directories that run-task keeps beside it.
bool belongs_to_the_log(std::string_view name, const std::string& log);
std::string hash_of_names(const Strings& names);
// Leaves only the names that Python would import as one of `modules`, which are sorted.
void keep_only_modules(Strings& names, const std::string& directory, const Strings& modules);

bool is_a_module_file(std::string_view name);
// "json" for json.py, or for json.cpython-312-x86_64-linux-gnu.so.
inline std::string_view module_of(std::string_view name) { return name.substr(0, name.find('.')); }
inline bool is_in_an_installed_package(std::string_view path) { return mentions(path, {"/site-packages/"}); }

}  // namespace tu::run
