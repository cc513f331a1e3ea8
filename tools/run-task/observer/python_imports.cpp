#include "observer/python_imports.h"

#include <algorithm>

#include "files/listings.h"
#include "observer/path_walk.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

bool is_python(const Tracee& thread) {
  const std::string program = text_of_link(thread.proc("exe"));
  return base_name(program).starts_with("python") || base_name(program).starts_with("pypy");
}

std::filesystem::file_time_type time_of(const std::string& directory) {
  std::error_code ignored;
  return std::filesystem::last_write_time(directory, ignored);
}

// Every Python has this entry on its path, whether or not there is such a file.
bool is_the_standard_archive(std::string_view path) {
  return base_name(path).starts_with("python") && path.ends_with(".zip");
}

// Returns the module that a search in `directory` has found, if `path` is the file that the search would look at next.
std::string_view module_at(std::string_view path, std::string_view directory) {
  if (!is_inside(path, directory) || !is_a_module_file(path)) return "";
  const std::string_view within = path.substr(directory.size() + 1);
  const size_t slash = within.find('/');
  if (slash == std::string_view::npos) return module_of(within);
  return within.substr(slash).starts_with("/__init__.") ? within.substr(0, slash) : "";
}

}  // namespace

void PythonImports::note_stat(pid_t thread, const std::string& path) {
  constexpr size_t kLongestPath = 1000;
  Search& search = searches_[thread];
  if (!search.directories.empty()) {
    const std::string last = search.directories.back();
    if (path == last && !search.has_opened_the_last) {
      ++search.stats_of_the_last;
      return;
    }
    const std::string_view name = module_at(path, last);
    if (search.has_listed_the_last_again) {
      // A search goes on to a module, or, as in importlib.metadata, to the next directory on the path. A script's own
      // listing does neither.
      const bool goes_on = name.empty() ? is_the_standard_archive(path) || neighbours_.contains({last, path})
                                        : time_of(last) != times_[last];
      goes_on ? accept_listings(search) : abandon(search);
    }
    if (!name.empty()) return note_module(search, name);
    if (path == last || search.directories.size() == kLongestPath) abandon(search);
  }
  search.directories.push_back(path);
  search.stats_of_the_last = 1;
  search.has_opened_the_last = search.has_listed_the_last_again = false;
}

void PythonImports::note_other_call(pid_t thread, const std::string& path) {
  Search& search = searches_[thread];
  if (search.directories.empty() || path != search.directories.back()) return abandon(search);
  search.has_opened_the_last = true;
}

void PythonImports::note_listing(const Tracee& thread, const std::string& real) {
  Search& search = searches_[thread.id()];
  const bool is_the_first_visit = search.stats_of_the_last >= 3;
  const bool fits =
      search.has_opened_the_last && (is_the_first_visit || on_the_path_.contains(search.directories.back()));
  if (!fits || !is_python(thread)) {
    listed_otherwise_.insert(real);
    return;
  }
  const std::string& spelled = search.directories.back();
  search.listed.emplace(spelled, real);
  search.has_listed_the_last_again = !is_the_first_visit;
  if (!times_.contains(spelled)) times_[spelled] = time_of(spelled);
}

void PythonImports::note_exit(pid_t thread) {
  if (auto search = searches_.extract(thread)) abandon(search.mapped());
}

void PythonImports::accept_listings(Search& search) {
  for (const auto& [spelled, real] : std::exchange(search.listed, {})) on_the_path_[spelled] = real;
}

void PythonImports::note_module(Search& search, std::string_view name) {
  accept_listings(search);
  for (size_t i = 1; i < search.directories.size(); ++i)
    neighbours_.emplace(search.directories[i - 1], search.directories[i]);
  for (const std::string& directory : search.directories) {
    const auto entry = on_the_path_.find(directory);
    if (entry == on_the_path_.end() || entry->second.empty()) continue;
    // A directory in which a module is found needs no second search to show that it is on the path.
    searches_through_[entry->second] += directory == search.directories.back() ? 2 : 1;
    if (!is_installed_for_python(entry->second)) modules_.emplace(name);
  }
  search = {};
}

void PythonImports::abandon(Search& search) {
  for (const auto& [spelled, real] : search.listed) listed_otherwise_.insert(real);
  search = {};
}

// A script may check a directory of data, list it and then import something, which looks just like one search.
bool PythonImports::was_only_searched(const std::string& real, const Strings& names) const {
  const auto has_unconfirmed_listing = [&real](const auto& search) {
    return std::ranges::any_of(search.second.listed, [&real](const auto& entry) { return entry.second == real; });
  };
  const auto searches = searches_through_.find(real);
  if (searches == searches_through_.end() || listed_otherwise_.contains(real)) return false;
  return std::ranges::none_of(searches_, has_unconfirmed_listing) &&
         (searches->second > 1 || std::ranges::any_of(names, is_a_module_file));
}

void add_imported_words(std::string_view source, std::set<std::string>& modules) {
  for (const std::string_view line : split(source, '\n')) {
    if (!mentions(line, {"import ", "import_module(", "__import__("})) continue;
    for (auto word = line.begin(); word != line.end();) {
      word = std::find_if(word, line.end(), is_name_character);
      const auto end = std::find_if_not(word, line.end(), is_name_character);
      if (word != end) modules.emplace(word, end);
      word = end;
    }
  }
}

}  // namespace tu::run
