// GNU make's job slots. A process starts with one, and reads a byte from make's pipe for each further one.
#pragma once

#include <memory>

#include "sys/fd.h"

namespace tu::run {

class Jobserver {
 public:
  // Null where MAKEFLAGS names no jobserver.
  static std::unique_ptr<Jobserver> connect();
  Jobserver(Fd read, Fd write) : read_(std::move(read)), write_(std::move(write)) {}
  ~Jobserver() { keep_only(1); }

  // Whether we now hold `slots` slots. Never waits.
  bool hold(size_t slots);
  void keep_only(size_t slots);
  // Readable when a slot may be free.
  int fd() const { return read_.get(); }

 private:
  Fd read_;
  Fd write_;
  std::string tokens_;  // each must go back as it came
};

}  // namespace tu::run
