// Who holds how much of what on this node, kept by the kernel as locks on ranges of bytes, which go with their holder.
//
// Each named thing has a range of its own, far from all others, and a byte of it stands for one unit. The locks are
// on the lock directory itself, and again on the directory above, so that they outlast its removal. A directory takes
// only read locks, which do not exclude each other: so a taker locks first, and then checks that it is alone.
#pragma once

#include "sys/fd.h"
#include "text/text.h"

namespace tu::run {

struct Units {
  int64_t first = 0;
  int64_t count = 0;
};

class Ledger {
 public:
  // More than any thing has.
  static constexpr Units kAll{0, int64_t{1} << 24};

  // Names in different scopes have nothing to do with each other.
  Ledger(const std::string& directory, const std::string& scope);

  // Whether no other holder has locked any of these units.
  bool is_free(const std::string& name, Units units) const;
  std::vector<Units> free_parts(const std::string& name, Units units) const;

  void lock(const std::string& name, Units units);
  void unlock_all();
  std::vector<int> descriptors() const;

 private:
  struct Anchor {
    Fd directory;
    std::string prefix;

    off_t origin(const std::string& name) const;
    void add_free_parts(off_t origin, Units units, std::vector<Units>& parts) const;
  };

  std::vector<Anchor> anchors_;
};

}  // namespace tu::run
