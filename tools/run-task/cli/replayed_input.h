// Gives each attempt at one command the whole of run-task's standard input.
//
// A file is rewound. A pipe cannot be, so a small process stands between it and the command and keeps a copy of what
// the command has read. Where that is little or nothing, the rest is left in the pipe for whoever reads it next.
#pragma once

#include <sys/types.h>

#include "sys/fd.h"

namespace tu::run {

class ReplayedInput {
 public:
  // Makes standard input ready for the first attempt.
  ReplayedInput();
  ~ReplayedInput();

  // Makes standard input ready for another attempt. Returns false if that attempt could not have all of it.
  bool start_again();

 private:
  void start_feeder();
  // Returns whether the copy is whole.
  bool stop_feeder();

  off_t start_;  // in a file; negative otherwise
  Fd pipe_;      // the real standard input, where that is a pipe or a socket
  Fd copy_;
  Fd control_;
  pid_t feeder_ = -1;
};

}  // namespace tu::run
