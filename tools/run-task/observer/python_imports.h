// Tells Python's search for modules from its other listings of directories.
//
// Python never asks whether a directory on its path has json.py. It lists the directory once, and looks in that list.
// If that counted as any other listing does, each new file beside a script would run the script again. So the search is
// recognised by its calls, which for `import json` are:
//
//   stat DIRECTORY      for each directory on the path in turn; three times over if Python has not been there before
//   open, getdents      if it has not been there before, or if the directory has changed
//   stat DIRECTORY/json.py, or DIRECTORY/json/__init__.py      in the one that has the module
//
// A listing that does not fit this pattern counts in full, so a mistake here costs a run and not a wrong result.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "observer/tracee.h"

namespace tu::run {

class PythonImports {
 public:
  // The next three take absolute paths as the thread spelled them.
  void note_stat(pid_t thread, const std::string& path);
  void note_other_call(pid_t thread, const std::string& path);
  // `real` is the directory's path in the ledger, and is empty if the ledger has left it out.
  void note_listing(const Tracee& thread, const std::string& real);
  void note_exit(pid_t thread);

  // Returns whether the directory, which holds these names, was listed only in the search for modules.
  bool was_only_searched(const std::string& real, const Strings& names) const;
  // Returns the modules that were found in or beyond a directory that the ledger has.
  const std::set<std::string>& modules() const { return modules_; }

 private:
  // Holds what one thread has done since its last call that was not part of a search.
  struct Search {
    Strings directories;
    int stats_of_the_last = 0;
    bool has_opened_the_last = false;
    bool has_listed_the_last_again = false;
    std::set<std::pair<std::string, std::string>> listed;  // Each pair is a spelled and a real path.
  };
  void accept_listings(Search& search);
  void note_module(Search& search, std::string_view name);
  void abandon(Search& search);

  std::unordered_map<pid_t, Search> searches_;
  std::map<std::string, std::string> on_the_path_;                // Maps a spelled path to the real path.
  std::map<std::string, int> searches_through_;                   // The keys are real paths.
  std::set<std::pair<std::string, std::string>> neighbours_;      // A search has passed each pair in order.
  std::map<std::string, std::filesystem::file_time_type> times_;  // Has each directory's time when it was first listed.
  std::set<std::string> listed_otherwise_;
  std::set<std::string> modules_;
};

// An import that fails leaves no trace of its name. So each word on a line that imports is taken for a module too.
void add_imported_words(std::string_view source, std::set<std::string>& modules);

}  // namespace tu::run
