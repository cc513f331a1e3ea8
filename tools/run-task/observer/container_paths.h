// Finds our path to a file that a process reaches under another root or other mounts, as in Apptainer or a chroot.
#pragma once

#include <set>

#include "observer/tracee.h"

namespace tu::run {

class ContainerPaths {
 public:
  // `path` is the thread's, and has no links. The result is empty for a file that exists only in the container: that
  // came from an image, which was observed when it was opened.
  std::string ours(const Tracee& thread, const std::string& path);

  // `source` is our path.
  void note_mounted(const std::string& source);

 private:
  struct Mount {
    std::string device;
    std::string source;  // This directory of the device is what is mounted.
    std::string point;
  };
  static std::vector<Mount> read_mounts(const std::string& mountinfo);
  Strings candidates(const Tracee& thread, const std::string& path, dev_t device);

  std::vector<Mount> our_mounts_ = read_mounts("/proc/self/mountinfo");
  std::set<dev_t> private_devices_;
  Strings mounted_directories_;
};

}  // namespace tu::run
