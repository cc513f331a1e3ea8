// The names in a directory that an observed task has listed, as far as they can matter to the task.
#pragma once

#include "record/observation.h"

namespace tu::run {

// A directory with more names than this is kept as a hash of them.
constexpr size_t kMostNamesListed = 1000;

// Returns the directory's names in order, without Python's cache, an editor's working files, the log, and run-task's
// other files.
Strings names_listed(const std::string& directory, const std::string& log);
std::string hash_of_names(const Strings& names);
// Leaves only the names that Python would import as one of `modules`, which are sorted.
void keep_only_modules(Strings& names, const std::string& directory, const Strings& modules);

bool is_a_module_file(std::string_view name);
// "json" for json.py, or for json.cpython-312-x86_64-linux-gnu.so.
inline std::string_view module_of(std::string_view name) { return name.substr(0, name.find('.')); }
// Whether the path lies in Python's standard library, or in a package that has been installed.
bool is_installed_for_python(std::string_view path);

// Returns the last suffix with its dot, or nothing if the name has none.
std::string_view suffix_of(std::string_view path);
// A record that has more suffixes than this may lack some.
constexpr size_t kMostSuffixes = 100;

}  // namespace tu::run
