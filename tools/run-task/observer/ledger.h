// Keeps what a task's processes have tried to do with each path, and the state of the file when they first did.
//
// A call is seen only before it is made, which halves the stops. Whether a file was there, or was written, therefore
// follows from looking at it then and again at the end.
#pragma once

#include <map>

#include "graph/names.h"
#include "model/observer_messages.h"

namespace tu::run {

struct FileState {
  enum class Type : uint8_t { absent, file, directory, link, other };
  Type type = Type::absent;
  // A directory has only the inode. Change times are left out, since another task's hard link would alter them.
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t nanoseconds = 0;

  static FileState of(const std::string& path);
  bool operator==(const FileState&) const = default;
};

// The ways in which a task has used a file. They are bits, and can be combined.
enum Use : uint8_t {
  kExamined = 1,
  kRead = 2,  // Following a link reads it.
  kListed = 4,
  kMayBeWritten = 8,
  kMovedIn = 16,  // The task moved this directory here, so all that lies under it is the task's own.
  kTested = 32,   // The task called stat() or the like, so it may have a way to do without the file.
};

class Ledger {
 public:
  struct Entry {
    FileState first;
    int64_t changed_at_first_read = 0;  // This is in nanoseconds, and is 0 until a regular file has been read.
    uint32_t links_at_first_read = 0;
    uint8_t uses = 0;
  };
  static constexpr size_t kMostPaths = 10'000'000;

  explicit Ledger(const ObserverSetup& setup) : log_(setup.log), fingerprinter_(setup.fingerprints) {}

  // `path` is absolute, and has no links but perhaps its last part.
  void note(const std::string& path, uint8_t uses);
  // Notes why the task may have used files that we could not see. The first reason stands.
  void note_escape(std::string reason);

  Node size() const { return paths_.size(); }
  std::string_view path(Node number) const { return paths_[number]; }
  const Entry& operator[](Node number) const { return entries_[number]; }
  // Returns the uses of a path, which are none if it is not in the ledger.
  uint8_t uses_of(std::string_view path) const;
  // Returns the names that a directory held when it was first listed.
  const Strings& names(Node number) const { return names_.at(number); }
  // Returns whether a file has been written since it was first read, in a way that a FileState might not show.
  bool was_rewritten(Node number) const;
  // Returns the fingerprint that was taken at the first read, if there is one and it still passes the quick test.
  std::optional<Fingerprint> first_print_if_current(Node number) const;
  const std::string& escape() const { return escape_; }

 private:
  struct FirstPrint {
    Micros taken;
    Fingerprint print;
  };

  void note_first_read(Node number, const std::string& path);

  std::string log_;
  mutable Fingerprinter fingerprinter_;
  Names paths_;
  LargeVector<Entry> entries_;
  std::map<Node, Strings> names_;
  std::map<Node, FirstPrint> first_prints_;
  std::string escape_;
};

}  // namespace tu::run
