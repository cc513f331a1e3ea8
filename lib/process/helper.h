// Runs a program that is not measured, such as sbatch or a decoder, to its end.
#pragma once

#include "process/launch.h"

namespace tu {

// Returns its status, as a shell would give it. Of `request`, it takes the words, the environment, the standard
// descriptors, the process group and `dies_with_parent`.
int run_helper(const Launch& request);

struct Captured {
  int status;
  std::string out;
  std::string err;
};
// Runs the helper in a process group of its own, with `input` as its stdin, and returns what it wrote.
Captured capture(Launch request, std::string_view input = {});

}  // namespace tu
