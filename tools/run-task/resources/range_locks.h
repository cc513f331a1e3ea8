// Has the kernel keep track of who holds how much of each CPU and GPU on this node, as locks on ranges of bytes. The
// locks end with their holder.
//
// Each name has a range of its own, far from all others, in which a byte stands for one unit. The locks are on the lock
// directory itself, and again on the directory above, so that they outlast its removal. A directory takes only read
// locks, which do not exclude each other. So a process locks first, and then checks that it is alone.
#pragma once

#include "sys/fd.h"
#include "text/text.h"

namespace tu::run {

struct Units {
  int64_t first = 0;
  int64_t count = 0;
};

class RangeLocks {
 public:
  // No CPU or GPU has this many units.
  static constexpr Units kAll{0, int64_t{1} << 24};

  // Names in different scopes have nothing to do with each other.
  RangeLocks(const std::string& directory, const std::string& scope);

  // Returns whether no other holder has locked any of these units.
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
