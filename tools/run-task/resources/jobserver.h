// Takes and returns GNU make's job slots. A process starts with one, and reads a byte from make's pipe for each further
// slot.
#pragma once

#include <memory>

#include "sys/fd.h"

namespace tu::run {

class Jobserver {
 public:
  // Returns null if MAKEFLAGS names no jobserver.
  static std::unique_ptr<Jobserver> connect();
  Jobserver(Fd read, Fd write) : read_(std::move(read)), write_(std::move(write)) {}
  ~Jobserver() { keep_only(1); }

  // Takes free slots without waiting, and returns whether we now hold `slots` of them.
  bool hold(size_t slots);
  void keep_only(size_t slots);
  // The descriptor is readable when a slot may be free.
  int fd() const { return read_.get(); }

 private:
  Fd read_;
  Fd write_;
  std::string tokens_;  // Make needs the same bytes back.
};

}  // namespace tu::run
