// Starts a process that is to be measured, or that measures, and leaves the reaping to the caller. Boost.Process, which
// runs our helper programs, cannot do that: it forks, which is much of the cost of a short task, and it reaps with
// waitpid(), which loses the child's use of resources.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>

#include "text/text.h"

namespace tu {

// The environment of this process, with changes.
class Environment {
 public:
  void set(const std::string& name, const std::string& value) { changes_[name] = name + "=" + value; }
  void unset(const std::string& name) { changes_[name].clear(); }
  std::optional<std::string> get(const std::string& name) const;
  // Null-terminated, and valid until the next change.
  std::vector<char*> entries() const;

 private:
  std::map<std::string, std::string, std::less<>> changes_;  // "NAME=value", or empty for one that is unset
};

struct Launch {
  Strings argv;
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

// The program could not be run.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& program, int code, const std::string& hint = "")
      : Error(ErrorKind::system, os_error("cannot run " + quote(program), code).what() + hint, code) {}
  // The exit status that a shell would give.
  int status() const { return code() == ENOENT ? 127 : 126; }
};

// Notes what children inherit: the signal mask and the descriptor limit. A program calls
// it before it changes any of them; otherwise the first launch does.
void remember_inheritance();
// A child calls this before exec, to get back what remember_inheritance() noted.
void restore_inheritance();
// Raises this process's own descriptor limit as far as it goes, and returns it.
size_t raise_descriptor_limit();

// The words as exec takes them, with a null pointer at the end.
std::vector<char*> pointers_to(const Strings& words);
// Finds the program as execvp() would, but in the child's PATH and from the child's directory.
std::string find_program(const Launch& request);
Launched launch(const Launch& request);
// Returns the wait status.
int wait_for(pid_t pid);

}  // namespace tu
