// Inspects a traced thread: the arguments of the call at which it has stopped, and what they point to.
#pragma once

#include <array>

#include "observer/calls.h"
#include "sys/fd.h"
#include "text/text.h"

namespace tu::run {

// A Tracee's functions throw an Error if the thread cannot be inspected, as after prctl(PR_SET_DUMPABLE, 0).
class Tracee {
 public:
  using Arguments = std::array<uint64_t, 6>;

  explicit Tracee(pid_t id) : id_(id) {}

  pid_t id() const { return id_; }
  // Returns the path of one of the thread's entries in /proc.
  std::string proc(std::string_view name) const { return sformat("/proc/{}/{}", id_, name); }

  // For each call, one of these two comes before any of the next three.
  void read_arguments();
  void set_arguments(const Arguments& arguments) { arguments_ = arguments; }
  uint64_t argument(int place) const { return arguments_.at(place); }
  // Fewer bytes come back from a bad address, and the thread's own call will then fail too.
  std::string bytes_at(uint64_t address, size_t size) const;
  // Returns the absolute path as the thread spelled it, with any links and dots. It is empty if the call names no file.
  std::string path(PathArgument where) const;

  // Makes `path` absolute, starting from the descriptor `directory`, which may be AT_FDCWD.
  std::string absolute(int directory, const std::string& path) const;
  // Returns the files that the kernel has mapped for a program that has just started: the program and its loader.
  Strings mapped_files() const;

 private:
  std::string string_at(uint64_t address) const;

  pid_t id_;
  Fd call_file_;
  Arguments arguments_{};
};

}  // namespace tu::run
