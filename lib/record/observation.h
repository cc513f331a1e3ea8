// What --observe saw a task use without declaring it. A path is relative to the task's directory if it lies under
// that, and is otherwise absolute. It passes through no symbolic link.
#pragma once

#include "record/fingerprint.h"

namespace tu {

// A directory whose entries the task asked for.
struct Listing {
  std::string path;
  Strings names;                    // sorted
  std::string hash;                 // stands for the names where there are too many to keep
  std::optional<bool> for_modules;  // Python listed it only to find modules, so no other name counts

  static void each_field(auto& self, auto&& field) {
    field("path", self.path, Always{});
    field("names", self.names);
    field("hash", self.hash);
    field("for_modules", self.for_modules);
  }
};

struct Observation {
  std::string directory;  // the task's, absolute
  Fingerprints read;      // a directory here stands for very many files in it
  Fingerprints examined;  // but not opened; what is no regular file has only its path
  StringMap links;        // the text of each symbolic link that was followed
  Strings absent;         // looked for, and not found
  std::vector<Listing> listed;
  Strings modules;     // that Python may have looked for in the listed directories; sorted
  Strings suffixes;    // of the files that were read in directories which stand for them; sorted
  std::string escape;  // why the task may have used other files too, as in "it used io_uring"

  static void each_field(auto& self, auto&& field) {
    field("dir", self.directory);
    field("read", self.read);
    field("examined", self.examined);
    field("links", self.links);
    field("absent", self.absent);
    field("listed", self.listed);
    field("modules", self.modules);
    field("suffixes", self.suffixes);
    field("escape", self.escape);
  }
};

}  // namespace tu
