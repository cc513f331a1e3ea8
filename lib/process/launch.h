// Starts a process with Boost.Process, and leaves the reaping to wait4(), which keeps its resource use.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "base/error.h"
#include "process/child_environment.h"

namespace tu {

struct Launch {
  std::vector<std::string> argv;
  Environment environment;
  std::array<int, 3> stdio{-1, -1, -1};  // -1 inherits
  std::vector<int> extra_fds;            // our own descriptors that it is to keep
  std::string cwd;
  std::vector<int> cpus;
  pid_t process_group = -1;  // 0 for one of its own
  bool dies_with_parent = false;
};

struct Launched {
  pid_t pid;
  std::vector<int> cpus;  // as the kernel reports them, if any were asked for
};

// The program could not be run. status() is the shell's: 127 if it was not found, else 126.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& program, int code, const std::string& hint = "");
  int status() const { return status_; }

 private:
  int status_;
};

// Notes what children inherit: the signal mask and the descriptor limit. A program calls
// it before it changes any of them; otherwise the first launch does.
void remember_inheritance();
// Raises this process's own descriptor limit as far as it goes, and returns it.
size_t raise_descriptor_limit();

Launched launch(const Launch& request);
// Returns the wait status.
int wait_for(pid_t pid);

struct Captured {
  int status;  // as a shell would give it
  std::string out;
  std::string err;
};
// Runs a helper to its end, in a process group of its own, with `input` as its stdin.
Captured capture(Launch request, std::string_view input = {});

}  // namespace tu
