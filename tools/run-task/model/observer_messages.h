// What a supervisor and run-task-observer tell each other. The helper is started twice for one attempt, and each of the
// two processes has a Channel to the supervisor:
//
//   the wrapper, which becomes the command     the tracer
//   <- listener  if it has one                 -> listener  the same
//   <- sync      it may be traced now
//                                              -> settings  ObserverSetup
//                                              <- sync      empty, or why it cannot trace
//   -> sync      it is being traced
//   <- outcome   WrapperFailure; if the command starts, the channel closes instead
//                                              -> sync      the attempt is over
//                                              <- outcome   ObserverReport
#pragma once

#include "fingerprint/fingerprinter.h"

namespace tu::run {

// The most paths that a record keeps of what a task used, and again of what it wrote.
constexpr size_t kMostObservedPaths = 1000;

struct ObserverSetup {
  int pid = 0;
  Task task;
  Strings inputs;  // the places of its declared inputs
  FingerprintSettings fingerprints;
  std::string log;
  Strings own_files;  // run-task's, apart from the log
  StringMap views;    // from a directory of staged copies to the directory for which it stands
};

struct WrapperFailure {
  bool is_of_exec = false;  // otherwise the filter could not be loaded
  int code = 0;
};

struct ObserverReport {
  Observation observed;
  Strings writes;
  bool has_consumed_a_file = false;  // it has removed one that it read, as gzip does
};

}  // namespace tu::run
