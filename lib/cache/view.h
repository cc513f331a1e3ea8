// One task's private stand-in for a directory. It holds cached copies under their real names, and symbolic links to
// the files around them. What the task writes there is later moved to the real directory.
#pragma once

#include <map>

#include "cache/cache.h"
#include "text/text.h"

namespace tu {

class View {
 public:
  // `directory` is absolute. Views with one `key` have one path unless they overlap in time, because programs write
  // their arguments into their results.
  View(Cache& cache, std::string directory, std::string_view key);

  const std::string& path() const { return path_; }

  // Returns the path in the view. If the object has been changed, this evicts it and returns nothing.
  std::optional<std::string> add_copy(const std::string& name, Cache::Pin pin);
  void add_link(const std::string& name);
  bool has_copies() const { return !copies_.empty(); }
  // Call after the last addition: takes away the right to write wherever the real directory does not give it.
  void mirror_permissions() const;

  // Moves the task's files to the real directory, and removes the view. Returns a sentence for each thing that did
  // not end as it would have there, such as a change to a copy.
  Strings close();

 private:
  enum class Kind : uint8_t { directory, copy, link };
  struct Placed {
    Kind kind;
    uint64_t inode;
  };

  void link_copy(const std::string& from, const std::string& relative);
  void note(const std::string& relative, Kind kind);
  void collect(const std::string& relative, Strings& problems);
  void deliver(const std::string& from, const std::string& to, bool replaces, Strings& problems) const;

  Cache& cache_;
  std::string directory_;
  Cache::Pin home_;
  std::string path_;
  std::map<std::string, Cache::Pin> copies_;  // by name
  std::map<std::string, Placed> placed_;      // by relative path, which starts with a slash
};

}  // namespace tu
