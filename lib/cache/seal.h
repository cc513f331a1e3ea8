// Tells whether a cached object still holds what was put in. Modes do not stop root, or an owner who changes them.
//
// Sizes, inodes and times are the quick test, and the content decides where any differs. The cache's own links move
// a file's change time, so they are made and removed under a Seal, which then notes the new times.
#pragma once

#include <string>

#include "sys/fd.h"

namespace tu {

class Seal {
 public:
  // Vouches for the data that has just been copied into `home`.
  static void create(const std::string& home);

  // Checks the object in `home`, whose content should have `hash`. Other checks of it wait for as long as this lives.
  Seal(std::string home, std::string_view hash);

  bool is_intact() const { return is_intact_; }
  // Call after making or removing links to an intact object.
  void renew() const;

 private:
  std::string home_;
  Fd file_;
  std::string write_stamp_;
  bool is_intact_ = false;
};

// Waits for flock(`how`) on the file.
Fd locked(Fd file, int how);

}  // namespace tu
